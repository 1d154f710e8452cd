# frozen_string_literal: true

module Bench
  module Service
    # A Rack middleware that tells the process's CPU time for each request.
    class Meter
      def initialize(app)
        @app = app
        @served = 0
      end

      def call(env)
        @served += 1
        @app.call(env)
      end

      def begin_round = @began = reading

      def end_round = reading.zip(@began).map { |late, early| late - early }.reduce(:/)

      private

      def reading = [Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID), @served]
    end
  end
end
