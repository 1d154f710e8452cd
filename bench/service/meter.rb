# frozen_string_literal: true

module Bench
  module Service
    # A Rack middleware that tells the process's CPU time for each request.
    class Meter
      def initialize(app)
        @app = app
        @served = @collections = 0
        @readings = []
      end

      def call(env)
        @readings << [Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID), @served] if @collections != GC.count
        @collections = GC.count
        @served += 1
        @app.call(env)
      end

      # A round runs from one collection to another, so that it does not matter how many fall into it.
      def round(seconds)
        @readings.clear
        sleep seconds while @readings.size < 2
        cpu, requests = @readings.last.zip(@readings.first).map { |late, early| late - early }
        cpu / requests
      end
    end
  end
end
