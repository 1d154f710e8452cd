# frozen_string_literal: true

# Does the profiler's memory stay flat, and its disk bounded, in a program that keeps making new methods and threads?
# DURATION_S (600), ROTATE_S (10) and MAX_DISK_MB (4) change the run. It fails if either grows.
require "tmpdir"

$LOAD_PATH.unshift(File.expand_path("../lib", __dir__))
require "pf2c"

module Continuous
  DURATION_S = Float(ENV.fetch("DURATION_S", 600))
  ROTATE_S = Integer(ENV.fetch("ROTATE_S", 10))
  MAX_DISK_MB = Float(ENV.fetch("MAX_DISK_MB", 4))
  MEGABYTE = 1e6
  ROWS = 10
  TOLERATED_GROWTH_MB = 2
  # Memory rises and falls with each period, so a shorter row would measure where in one it fell.
  PERIODS_FOR_A_VERDICT = 2

  Row = Struct.new(:seconds, :made, :rss_mb, :disk_mb, :window_ms)

  class << self
    def run
      puts "#{RUBY_DESCRIPTION}\nwall mode at 1 ms for #{DURATION_S.round} s, a file each #{ROTATE_S} s"
      puts "seconds  methods and threads   rss MB  disk MB  empty window ms"
      rows = Dir.mktmpdir("pf2c-bench") { |directory| record(directory) }
      judge(rows)
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def record(directory)
      @made = 0
      Pf2c.start(out: directory, rotate_s: ROTATE_S, max_disk_mb: MAX_DISK_MB, time_mode: :wall, interval_ms: 1)
      started = now
      (1..ROWS).map do |number|
        seconds = DURATION_S * number / ROWS
        row = Row.new(seconds, *work_until(started + seconds, directory), window_ms)
        row.tap { puts format("%7.1f  %19d  %7.1f  %7.2f  %15.2f", *row) }
      end
    ensure
      Pf2c.stop
    end

    # Gives the count so far, and the peaks.
    def work_until(deadline, directory)
      readings = []
      while readings.empty? || now < deadline
        50.times { new_work }
        readings << [rss_mb, disk_mb(directory)]
      end
      [@made, *readings.transpose.map(&:max)]
    end

    # One name for all, since Ruby never frees a symbol that has named a method; each has a file name of its own.
    def new_work
      number = @made += 1
      job = Class.new
      job.class_eval("def work = 30_000.times { _1 * 2 }", "job_#{number}.rb", 1) # rubocop:disable Style/EvalWithLocation
      Thread.new do
        Thread.current.name = "job #{number}"
        Pf2c.label(job: number) { job.new.work }
      end.join
    end

    def rss_mb = File.read("/proc/self/status")[/^VmRSS:\s*(\d+)/, 1].to_i * 1024 / MEGABYTE

    def disk_mb(directory) = Dir["#{directory}/*"].sum { File.size?(_1).to_i } / MEGABYTE

    def window_ms
      started = now
      Pf2c.profile { nil }.stats
      (now - started) * 1000
    end

    # The first rows are the warm-up.
    def judge(rows)
      growth = rows.last(3).map(&:rss_mb).max - rows[2, 3].map(&:rss_mb).max
      disk = rows.map(&:disk_mb).max
      puts format("rss grew by %.1f MB after the warm-up; the files took %.2f of %g MB", growth, disk, MAX_DISK_MB)
      abort "the disk is not bounded" if disk > MAX_DISK_MB
      return puts("too short to judge the memory") if rows.first.seconds < PERIODS_FOR_A_VERDICT * ROTATE_S

      abort "the memory is not flat" if growth > TOLERATED_GROWTH_MB
    end
  end
end

Continuous.run
