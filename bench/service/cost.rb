# frozen_string_literal: true

require_relative "../support/harness"
require_relative "../support/statistics"
require_relative "left_on"

module Bench
  module Service
    # What leaving each profiler on adds to the CPU time of a short request. Each round has new processes, since
    # one may just happen to be the faster.
    class Cost
      PEERS = %w[datadog vernier rperf].freeze
      # Left to grow by itself, a heap ends up at one of a few sizes by chance, and the time in GC differs by a third.
      HEAP = [400_000, 100_000, 150_000, 40_000, 15_000]
             .each_with_index.to_h { |slots, pool| ["RUBY_GC_HEAP_#{pool}_INIT_SLOTS", slots.to_s] }.freeze

      def initialize
        @pairs = Integer(ENV.fetch("PAIRS", 12))
        @round_s = Float(ENV.fetch("ROUND_S", 4))
        @warm_s = Float(ENV.fetch("WARM_S", 2.5))
        @names = Harness.list("PROFILERS", LeftOn::ALL.keys)
      end

      def run
        names = @names.select { |name| PEERS.none?(gem = name[/\w+/]) || Harness.install(gem) }
        puts "Added CPU time, in percent: the median of #{@pairs} pairs of servers [95% confidence interval]"
        names.each { |name| puts "#{name.ljust(15)}#{measure(name)}" }
      end

      private

      def measure(name)
        seconds = 30 + (@pairs * (@round_s + @warm_s))
        arguments = [name, @pairs, @round_s, @warm_s]
        describe(JSON.parse(Harness.run("../service/cost_run.rb", *arguments, seconds:, env: HEAP)))
      end

      def describe(rounds)
        costs = rounds.map { |on, off| ((on / off) - 1) * 100 }
        plain_ms = Statistics.estimate(rounds.map { _1[1] }).median * 1000
        claims = rounds.filter_map(&:last)
        claim = "; its report says #{(Statistics.estimate(claims).median * 100).round(1)}" if claims.any?
        "#{Statistics.estimate(costs).to_s.ljust(28)}of #{plain_ms.round(2)} ms#{claim}"
      end
    end
  end
end
