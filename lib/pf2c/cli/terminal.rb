# frozen_string_literal: true

module Pf2c
  module CLI
    # What an output can show. Anything but a terminal gets whole lines and no colour.
    class Terminal
      FALLBACK_WIDTH = 100
      MAX_WIDTH = 10_000

      def initialize(io)
        @io = io&.tty? ? io : nil
      end

      def colour? = !@io.nil? && ENV.fetch("NO_COLOR", "").empty? && ENV["TERM"] != "dumb"

      # Zero for no limit.
      def width
        return 0 unless @io

        [ENV.fetch("COLUMNS", "").to_i, columns, FALLBACK_WIDTH].select(&:positive?).fetch(0).clamp(1, MAX_WIDTH)
      end

      private

      def columns
        require "io/console"
        @io.respond_to?(:winsize) ? @io.winsize[1] : 0
      rescue LoadError, SystemCallError
        0
      end
    end
  end
end
