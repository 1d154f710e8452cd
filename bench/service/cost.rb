# frozen_string_literal: true

require "socket"
require_relative "../support/statistics"
require_relative "shop"

module Bench
  module Service
    # What always-on wall profiling costs the loaded application.
    #
    # Two copies run at once, so that whatever slows the machine slows both. They take turns to be profiled, and each
    # round is paired with one of the other's turn, so that whatever makes one copy faster cancels out too.
    class Cost
      Reading = Data.define(:requests, :cpu_s)

      # One copy, and the lines to its workers.
      class Copy
        def initialize(shop)
          shop.url
          @lines = Dir[File.join(shop.storage, "*.sock")].map { UNIXSocket.new(_1) }
        end

        def order(word)
          answers = @lines.each { _1.puts(word) }.map { _1.gets or raise Harness::Failure, "a worker ended" }
          Reading.new(*answers.map { _1.split.map(&:to_f) }.transpose.map(&:sum))
        end
      end

      def initialize
        @seconds = Float(ENV.fetch("COST_S", 150))
        @round_s = Float(ENV.fetch("ROUND_S", 2)) # one flush of the recording
        @is_control = ENV["CONTROL"] == "1"
        @rounds = []
      end

      def run
        Dir.mktmpdir("pf2c-bench") do |directory|
          shops = %w[a b].map { Shop.new(File.join(directory, _1), rackup: File.join(__dir__, "controlled.ru")) }
          copies = shops.map { Copy.new(_1) }
          shops[0].under_load { shops[1].under_load { measure(copies) } }
        ensure
          shops&.each(&:stop)
        end
        report
      end

      private

      # A, B, B, A: a steady drift cancels out as well.
      def measure(copies)
        sleep @seconds / 20 # for YJIT
        [copies, copies.reverse].each { |a, b| @rounds.concat(turn(a, b).zip(turn(b, a)).flatten(1)) }
      end

      # The start of a recording, when every frame is new, is left out.
      def turn(profiled, plain)
        profiled.order("start") unless @is_control
        sleep @seconds / 20
        Array.new((@seconds / 5 / @round_s).ceil) { round(profiled, plain) }
      ensure
        profiled.order("stop") unless @is_control
      end

      def round(*copies)
        before = copies.map { _1.order("read") }
        sleep @round_s
        after = copies.map { _1.order("read") }
        before.zip(after).map { |from, to| Reading.new([to.requests - from.requests, 1].max, to.cpu_s - from.cpu_s) }
      end

      def report
        puts "#{@is_control ? "No profiler" : "Wall profiling with labels"}, in percent (target: 1 or less)"
        puts "The median of #{@rounds.size / 2} pairs of rounds [95% confidence interval]"
        puts "CPU a request    #{estimate { |on, off| (on.cpu_s / on.requests) / (off.cpu_s / off.requests) }}"
        puts "throughput lost  #{estimate { |on, off| off.requests.fdiv(on.requests) }}"
        puts "Unprofiled, a request takes #{cpu_ms_each(@rounds.map(&:last)).round(2)} ms of CPU"
      end

      def cpu_ms_each(readings) = readings.sum(&:cpu_s) * 1000 / readings.sum(&:requests)

      def estimate(&) = Statistics.estimate(@rounds.map(&).each_slice(2).map { |a, b| (Math.sqrt(a * b) - 1) * 100 })
    end
  end
end
