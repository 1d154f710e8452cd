# frozen_string_literal: true

require_relative "harness"
require_relative "workloads"

module Bench
  # Rows of slowdowns on one workload, each measured in a process of its own by overhead_run.rb.
  class CostTable
    ROW = "%-42s %25s %25s %6s %10s %14s"

    # The profilers that have failed, other than peers.
    def self.failed = @failed ||= []

    def initialize(workload)
      @workload = workload
      @mode = ENV.fetch("MODE") { Workloads::ALL.fetch(workload).mode }
      puts "", format(ROW, "#{workload} (#{@mode})", "wall time", "process CPU", "pairs", "us/sample", "start+stop ms")
    end

    def row(profiler, interval: nil, over: "control")
      title = [profiler, ("at #{format("%g", interval)} ms" if interval), ("over #{over}" if over != "control")]
      title = title.compact.join(" ")
      wall, cpu, pairs, start_stop = measure(profiler, interval || 9, over).values_at(*%w[wall cpu pairs start_stop_ms])
      puts format(ROW, title, wall, cpu, pairs, interval && (wall.to_f * interval * 10).round(1), start_stop.round(1))
    rescue Harness::Failure => e
      self.class.failed << profiler unless Profilers::PEERS.key?(profiler[/\A[^-]+/])
      puts "#{title.ljust(42)} failed: #{e.message}"
    end

    private

    def measure(profiler, interval, over)
      seconds = Float(ENV.fetch("ROW_S") { Profilers::PEERS.key?(profiler) ? 2 : 12 })
      env = @workload == "yjit_loop" ? { "RUBY_YJIT_ENABLE" => "1" } : {}
      fixed_rounds_s = Integer(ENV.fetch("ROUNDS", 6)) * Float(ENV.fetch("ROUND_MS", 50)) / 250
      output = Harness.run("overhead_run.rb", @workload, profiler, over, @mode, interval, seconds,
                           seconds: seconds + fixed_rounds_s, env:)
      JSON.parse(output.lines.last)
    end
  end
end
