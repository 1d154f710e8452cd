# frozen_string_literal: true

# Times the reports, and takes their peak memory, on a long recording of a large program. The profiles stay in
# tmp/bench. Variables: SAMPLES (1000000,10000000), STACKS (200000), MODE (wall), FORMATS (text,firefox).
require "fileutils"
require_relative "support/harness"

module Bench
  class LargeProfile
    ROOT = File.expand_path("..", __dir__)
    DIRECTORY = File.join(ROOT, "tmp", "bench")
    GENERATOR = File.join(DIRECTORY, "large_profile")
    SOURCES = "{bench/support/large_profile,ext/pf2c/core/{base/*,profile/{profile,samples,frees,deferred}," \
              "store/{encoder*,packer,layout,chunk}}}.c"
    REPORT = <<~RUBY
      at_exit { warn File.read("/proc/self/status")[/^VmHWM:.*/] }
      load "exe/pf2c"
    RUBY
    ROW = "%-12s %10s %10s %10s %12s"

    def run
      puts Harness.machine
      build
      Harness.list("SAMPLES", %w[1000000 10000000]).each do |samples|
        path = generate(Integer(samples))
        puts format(ROW, "format", "seconds", "CPU", "peak MB", "output MB")
        Harness.list("FORMATS", %w[text firefox]).each { report(path, _1) }
      end
    end

    private

    def build
      FileUtils.mkdir_p(DIRECTORY)
      msgpack = `cc -print-file-name=libmsgpack-c.so`.start_with?("/") ? "-lmsgpack-c" : "-lmsgpackc"
      system("cc", "-O2", "-std=gnu11", "-D_GNU_SOURCE", "-Iext/pf2c", *Dir.glob(SOURCES, base: ROOT), msgpack, "-lz",
             "-lm", "-o", GENERATOR, chdir: ROOT, exception: true)
    end

    def generate(samples)
      stacks = [Integer(ENV.fetch("STACKS", 200_000)), samples].min
      path = File.join(DIRECTORY, "large-#{samples}.msgpack")
      system(GENERATOR, samples.to_s, stacks.to_s, ENV.fetch("MODE", "wall"), out: path, exception: true)
      puts "", format("%d samples, %d stacks: %.2f bytes a sample", samples, stacks, File.size(path).fdiv(samples))
      path
    end

    def report(path, name)
      output = File.join(DIRECTORY, "report.#{name}")
      command = [RbConfig.ruby, "-Ilib", "-e", REPORT, "report", "--format", name, "-o", output, path]
      (errors, status), seconds, cpu = timed { Open3.capture2e(*command, chdir: ROOT) }
      abort errors unless status.success?
      figures = [seconds, cpu, errors[/VmHWM:\s*(\d+)/, 1].to_f / 1024, File.size(output) / 1_048_576.0]
      puts format(ROW, name, *figures.map { _1.round(2) })
      File.delete(output)
    end

    def timed
      before = clocks
      [yield, *clocks.zip(before).map { |after, start| after - start }]
    end

    def clocks = [Process.clock_gettime(Process::CLOCK_MONOTONIC), Process.times.then { _1.cutime + _1.cstime }]
  end
end

Bench::LargeProfile.new.run
