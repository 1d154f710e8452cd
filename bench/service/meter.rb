# frozen_string_literal: true

module Bench
  module Service
    # A Rack middleware that tells what requests have cost since it was last asked.
    class Meter
      def initialize(app, profiler)
        @app = app
        @profiler = profiler
        @served = 0
        @readings = Hash.new([0, -1].freeze)
      end

      def call(env)
        @served += 1
        @app.call(env)
      end

      def request_seconds = ratio_of_changes(:cpu, [Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID), @served])

      def claimed_share = (ratio_of_changes(:claim, @profiler.claim) if @profiler.respond_to?(:claim))

      private

      def ratio_of_changes(name, reading)
        changes = reading.zip(@readings[name]).map { |late, early| late - early }
        @readings[name] = reading
        changes.reduce(:fdiv)
      end
    end
  end
end
