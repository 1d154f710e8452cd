# frozen_string_literal: true

# Times the pause for a heap dump as the heap grows, then `pf2c heap` on the last dump, which is deleted afterwards.
# Variables: HEAP_MB (100,590; the last makes a dump of about 1.4 GB in TMPDIR), ROUNDS (5).
require_relative "../lib/pf2c"
require_relative "support/harness"
require_relative "support/statistics"

module Bench
  class Heap
    ROOT = File.expand_path("..", __dir__)
    Order = Struct.new(:id, :customer, :lines)
    ORDERS = [] # rubocop:disable Style/MutableConstant -- the leak
    REPORT = <<~RUBY
      def megabytes(field) = File.read("/proc/self/status")[/^\#{field}:\\s*(\\d+)/, 1].to_i * 1024 / 1e6
      require "pf2c"
      before = megabytes("VmRSS")
      at_exit { warn before, megabytes("VmHWM"), Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) }
      load "exe/pf2c"
    RUBY
    ROW = "%8s %10s %16s %14s %12s %10s"

    def run
      puts Harness.machine, "",
           format(ROW, "RSS MB", "pause ms", "ms per 100 MB", "Ruby's fork ms", "writing s", "dump MB")
      Dir.mktmpdir("pf2c-bench") do |directory|
        path = File.join(directory, "heap.json")
        Harness.list("HEAP_MB", %w[100 590]).each { measure_pause(Integer(_1), path) }
        ORDERS.clear
        measure_analysis(path)
      end
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def timed
      started = now
      [yield, now - started]
    end

    def resident_mb = File.read("/proc/self/statm").split[1].to_i * Etc.sysconf(Etc::SC_PAGESIZE) / 1e6

    def grow(megabytes)
      until resident_mb >= megabytes
        1000.times { ORDERS << Order.new(_1, "customer #{ORDERS.size}", [{ item: "item #{_1}", note: "n" * 100 }]) }
      end
    end

    def measure_pause(megabytes, path)
      grow(megabytes)
      pause, forking, writing = Array.new(Integer(ENV.fetch("ROUNDS", 5))) { round(path) }
                                     .transpose.map { Statistics.estimate(_1).median }
      figures = [pause * 1000, pause * 1000 / (resident_mb / 100), forking * 1000, writing].map { _1.round(2) }
      puts format(ROW, resident_mb.round, *figures, (File.size(path) / 1e6).round)
    end

    def round(path)
      File.delete(path) if File.file?(path)
      dump, pause = timed { Pf2c.dump_heap(path) }
      _, writing = timed { dump.wait }
      child, forking = timed { fork { exit! } }
      Process.wait(child)
      [pause, forking, writing]
    end

    def measure_analysis(path)
      command = [RbConfig.ruby, "-Ilib", "-e", REPORT, "heap", path]
      (report, errors, status), seconds = timed { Open3.capture3(*command, chdir: ROOT) }
      abort "#{errors}#{report}" unless status.success? && report.b.include?("Bench::Heap::ORDERS")
      objects = report.b[/([\d,]+) objects/, 1].delete(",").to_i
      before, peak, cpu = errors.split.map { Float(_1) }
      puts "", format("pf2c heap: %d MB, %d objects: %.1f s (%.1f of CPU), %d MB at the peak, %d bytes an object",
                      File.size(path) / 1e6, objects, seconds, cpu, peak, (peak - before) * 1e6 / objects)
    end
  end
end

Bench::Heap.new.run
