# frozen_string_literal: true

require_relative "../support/harness"
require_relative "../support/statistics"
require_relative "left_on"

module Bench
  module Service
    # What leaving each profiler on adds to the CPU time of a short request. Each has a process of its own, in which a
    # round with it is held against the mean of the rounds before and after.
    class Cost
      PEERS = %w[datadog vernier rperf].freeze

      def initialize
        @pairs = Integer(ENV.fetch("PAIRS", 60))
        @round_s = Float(ENV.fetch("ROUND_S", 0.4))
        @warm_s = Float(ENV.fetch("WARM_S", 0.4))
        @names = Harness.list("PROFILERS", LeftOn::ALL.keys)
      end

      def run
        names = @names.select { |name| PEERS.none?(gem = name[/\w+/]) || Harness.install(gem) }
        puts "Added CPU time, in percent: the median of #{@pairs} rounds [95% confidence interval]"
        names.each { |name| puts "#{name.ljust(15)}#{measure(name)}" }
      end

      private

      def measure(name)
        seconds = 30 + (@pairs * (@round_s + @warm_s))
        describe(*JSON.parse(Harness.run("../service/cost_run.rb", name, @pairs, @round_s, @warm_s, seconds:)))
      end

      def describe(rounds, claims)
        costs = rounds.each_cons(3).each_slice(2).map do |(before, on, after), _|
          ((2 * on / (before + after)) - 1) * 100
        end
        plain_ms = Statistics.estimate(rounds.each_slice(2).map(&:first)).median * 1000
        claim = "; its report says #{(Statistics.estimate(claims).median * 100).round(1)}" if claims.any?
        "#{Statistics.estimate(costs).to_s.ljust(28)}of #{plain_ms.round(2)} ms#{claim}"
      end
    end
  end
end
