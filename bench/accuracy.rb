# frozen_string_literal: true

# Scores profiles against workloads that time their own phases.
#
# The error is the time put in the wrong phase or, if that is more, the time lost or invented in all, as a share of the
# true time. A profiler that only counts samples is taken to mean one interval by each, so the figure in brackets scores
# the shares alone. Vernier has no CPU mode, and is scored on its running samples.
#
# Variables: WORKLOADS (parts of names), PROFILERS, INTERVALS (1,9), TRUTH_S (2.5; more in proportion above 2 ms).
# Above 1 ms, the peers are scored only if PROFILERS names them.
require_relative "support/harness"
require_relative "support/statistics"

module Bench
  class Accuracy
    SECONDS = Float(ENV.fetch("TRUTH_S", 2.5))

    def initialize
      @workloads = Harness.workloads(Dir.glob("{cpu,wall}_*.rb", base: "#{__dir__}/truth").map { _1[/\w+/] })
      @failures = []
    end

    def run
      return if @workloads.empty?

      puts Harness.machine
      profilers = Harness.profilers(%w[pf2c])
      puts "Error in percent of the true time (in brackets, if only the shares of the phases count)"
      Harness.intervals.each do |interval|
        # A longer interval needs a longer run, which the peers get only if they are asked for.
        table(interval, interval <= 1 || ENV["PROFILERS"] ? profilers : ["pf2c"])
      end
      @failures.each { puts _1.join(": ") }
      abort "A run of pf2c failed." if (@failures.map(&:first) - Profilers::PEERS.keys).any?
    end

    private

    def table(interval, profilers)
      puts
      row("at #{format("%g", interval)} ms", profilers)
      @workloads.each { |workload| row(workload, profilers.map { score(workload, _1, interval) }) }
    end

    def row(name, cells) = puts(name.ljust(20) + cells.map { _1.rjust(15) }.join)

    def score(workload, profiler, interval)
      seconds = SECONDS * (interval / 2).clamp(1..)
      output = Harness.run("accuracy_run.rb", "#{__dir__}/truth/#{workload}.rb", profiler, interval,
                           seconds:, env: { "TRUTH_S" => seconds.to_s })
      truth, seen = %w[truth seen].map { totals(output, _1) }
      format("%.1f (%.1f)", 100 * Statistics.error(truth, seen), 100 * Statistics.error_of_shares(truth, seen))
    rescue Harness::Failure => e
      @failures << [profiler, workload, e.message]
      "failed"
    end

    def totals(output, kind)
      output.scan(/^#{kind} (\w+) (\d+)$/).each_with_object(Hash.new(0)) { |(phase, us), sums| sums[phase] += us.to_i }
    end
  end
end

$stdout.sync = true
Bench::Accuracy.new.run
