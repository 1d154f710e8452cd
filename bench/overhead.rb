# frozen_string_literal: true

# Measures how much each profiler slows a program down. docs/development.md lists the variables.
require_relative "support/harness"
require_relative "support/workloads"

module Bench
  class Overhead
    ROW = "%-24s %27s %27s %6s %14s"

    def initialize
      @workloads = Harness.workloads(Workloads::ALL.keys)
      @failed = []
    end

    def run
      return if @workloads.empty?

      puts Harness.machine
      profilers = Harness.profilers(%w[pf2c pf2c-no-native])
      puts "Slowdown in percent: the median of paired rounds [95% confidence interval]"
      @workloads.each { table(_1, profilers) }
      abort "A run of pf2c failed." if (@failed - Profilers::PEERS.keys).any?
    end

    private

    def table(workload, profilers)
      mode = ENV.fetch("MODE") { Workloads::ALL.fetch(workload).mode }
      puts "", format(ROW, "#{workload} (#{mode})", "wall time", "process CPU", "pairs", "start+stop ms")
      row("control", workload, "control", mode, 1)
      Harness.intervals.product(profilers) do |interval, profiler|
        row(format("%s at %g ms", profiler, interval), workload, profiler, mode, interval)
      end
    end

    def row(title, workload, profiler, mode, interval)
      seconds = Float(ENV.fetch("ROW_S") { Profilers::PEERS.key?(profiler) ? 2 : 12 })
      env = workload == "yjit_loop" ? { "RUBY_YJIT_ENABLE" => "1" } : {}
      output = Harness.run("overhead_run.rb", workload, profiler, mode, interval, seconds,
                           seconds: seconds + fixed_rounds_s, env:)
      wall, cpu, pairs, start_stop = JSON.parse(output.lines.last).values_at("wall", "cpu", "pairs", "start_stop_ms")
      puts format(ROW, title, wall, cpu, pairs, start_stop.round(1))
    rescue Harness::Failure => e
      @failed << profiler
      puts "#{title.ljust(24)} failed: #{e.message}"
    end

    def fixed_rounds_s = Integer(ENV.fetch("ROUNDS", 6)) * Float(ENV.fetch("ROUND_MS", 50)) / 250
  end
end

$stdout.sync = true
Bench::Overhead.new.run
