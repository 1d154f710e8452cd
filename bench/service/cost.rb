# frozen_string_literal: true

require_relative "../support/harness"
require_relative "../support/statistics"
require_relative "left_on"

module Bench
  module Service
    # What leaving each profiler on adds to the CPU time of a short request. In a pair of rounds each twin has it
    # once, so a twin that happens to be the faster changes nothing.
    class Cost
      PEERS = %w[datadog vernier rperf].freeze

      def initialize
        @pairs = Integer(ENV.fetch("PAIRS", 20))
        @round_s = Float(ENV.fetch("ROUND_S", 0.6))
        @warm_s = Float(ENV.fetch("WARM_S", 0.4))
        @names = Harness.list("PROFILERS", LeftOn::ALL.keys)
      end

      def run
        names = @names.select { |name| PEERS.none?(gem = name[/\w+/]) || Harness.install(gem) }
        puts "Added CPU time, in percent: the median of #{@pairs} pairs of rounds [95% confidence interval]"
        names.each { |name| puts "#{name.ljust(15)}#{measure(name)}" }
      end

      private

      def measure(name)
        seconds = 30 + (2 * @pairs * (@round_s + @warm_s))
        describe(JSON.parse(Harness.run("../service/cost_run.rb", name, @pairs, @round_s, @warm_s, seconds:)))
      end

      def describe(rounds)
        costs = rounds.map { |on, off| on / off }.each_slice(2).map { (Math.sqrt(_1 * _2) - 1) * 100 }
        plain_ms = Statistics.estimate(rounds.map { _1[1] }).median * 1000
        claims = rounds.filter_map(&:last)
        claim = "; its report says #{(Statistics.estimate(claims).median * 100).round(1)}" if claims.any?
        "#{Statistics.estimate(costs).to_s.ljust(28)}of #{plain_ms.round(2)} ms#{claim}"
      end
    end
  end
end
