# frozen_string_literal: true

# Times one workload in pairs of short rounds, with one profiler and with another or none. Prints JSON.
require "json"
require_relative "profilers"
require_relative "statistics"
require_relative "workloads"

module Bench
  class OverheadRun
    ROUND_S = Float(ENV.fetch("ROUND_MS", 50)) / 1000
    ROUNDS = ENV["ROUNDS"]&.then { Integer(_1) }
    FEWEST_PAIRS = 6
    NARROW_PERCENT = 0.4

    def initialize(workload, profiler, control)
      @workload = workload
      @profiler = profiler
      @control = control
      @pairs = []
      @random = Random.new(1)
    end

    def run(seconds)
      @workload.prepare
      @units = calibrate
      deadline = now + seconds
      @pairs << pair until ROUNDS ? @pairs.size >= ROUNDS : @pairs.size >= FEWEST_PAIRS && (now > deadline || narrow?)
      { wall: slowdown("wall").to_s, cpu: slowdown("cpu").to_s, pairs: @pairs.size,
        start_stop_ms: 1000 * Statistics.estimate(@pairs.map { |on, _off| on["start_stop"] }).median }
    end

    private

    def now(clock = Process::CLOCK_MONOTONIC) = Process.clock_gettime(clock)

    def calibrate
      units = 1
      5.times { units = (units * ROUND_S / time_work(units)["wall"]).round.clamp(1..) }
      units
    end

    def pair
      order = [@profiler, @control].shuffle(random: @random)
      rounds = order.map { |profiler| apart { round(profiler) } }
      order.first.equal?(@profiler) ? rounds : rounds.reverse
    end

    # A profiler can spoil compiled code for good, and with it the control, so under a JIT each round gets a fork.
    def apart
      return yield unless defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled?

      IO.popen("-") do |child|
        next JSON.parse(child.read) if child

        @workload.prepare
        @workload.work((@units / 4).clamp(1..))
        $stdout.syswrite(JSON.generate(yield))
        exit!
      end
    end

    def round(profiler)
      GC.start
      began = now
      profiler.start
      times = time_work(@units)
      profiler.stop
      times.merge("start_stop" => now - began - times["wall"])
    end

    def time_work(units)
      cpu = now(Process::CLOCK_PROCESS_CPUTIME_ID)
      wall = now
      @workload.work(units)
      { "wall" => now - wall, "cpu" => now(Process::CLOCK_PROCESS_CPUTIME_ID) - cpu }
    end

    def slowdown(clock) = Statistics.estimate(@pairs.map { |on, off| 100 * ((on[clock] / off[clock]) - 1) })

    def narrow? = @pairs.size >= 30 && %w[wall cpu].all? { slowdown(_1).width <= NARROW_PERCENT }
  end
end

workload, name, over, mode, interval_ms, seconds = ARGV
profilers = [name, over].map { Bench::Profilers.load(_1, mode, interval_ms) }
puts JSON.generate(Bench::OverheadRun.new(Bench::Workloads::ALL.fetch(workload).new, *profilers).run(Float(seconds)))
