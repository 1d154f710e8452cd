# frozen_string_literal: true

require_relative "terminal"

module Pf2c
  module CLI
    # A line on the terminal that shows that long work is moving, and is gone afterwards.
    class Progress
      QUIET_SECONDS = 0.4
      SECONDS_BETWEEN_DRAWS = 0.1
      SPINNER = "|/-\\"
      ERASE = "\r\e[K"

      # Ends the progress line at the first write to the terminal that it shares.
      class Handover
        def initialize(progress, io)
          @progress = progress
          @io = io
        end

        def write(bytes)
          @progress.finish
          @io.write(bytes)
        end
      end

      def initialize(io, clock: -> { Process.clock_gettime(Process::CLOCK_MONOTONIC) })
        @io = io
        @clock = clock
        @due = io.tty? && ENV["TERM"] != "dumb" ? clock.call + QUIET_SECONDS : Float::INFINITY
        @draws = 0
      end

      def during(label)
        @label = label
        @last_share = 0.0
        @pass = 1
        yield
      ensure
        finish
      end

      # Work may take several passes over the samples; `share` is of the current one.
      def show(share)
        return unless @label

        @pass += 1 if share < @last_share
        @last_share = share
        status("#{@label}#{", pass #{@pass}" if @pass > 1}: #{(share * 100).floor}%")
      end

      # For work that has no share to show.
      def status(text)
        now = @clock.call
        return if now < @due

        @due = now + SECONDS_BETWEEN_DRAWS
        line = "#{SPINNER[(@draws += 1) % SPINNER.size]} #{text}"
        # A line that wraps could not be erased.
        draw("#{ERASE}#{line[0, Terminal.new(@io).width - 1]}")
      end

      def before(io) = Handover.new(self, io)

      def finish
        draw(ERASE) if @draws.positive?
        @draws = 0
        @label = nil
      end

      private

      def draw(text)
        @io.print text
      rescue Errno::EIO
        @due = Float::INFINITY # the terminal has hung up, and the work may still be saved
      end
    end
  end
end
