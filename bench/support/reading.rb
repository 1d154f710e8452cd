# frozen_string_literal: true

require "fileutils"
require_relative "harness"

module Bench
  # What the benchmarks of reading share: the programs that write large profiles, and the cost of a Ruby process.
  module Reading
    ROOT = File.expand_path("../..", __dir__)
    DIRECTORY = File.join(ROOT, "tmp", "bench")
    SOURCES = "ext/pf2c/core/{base/*,profile/{profile,metrics,samples,frees,deferred,gc_history}," \
              "store/{encoder*,packer,layout,chunk}}.c"
    PEAK = 'at_exit { warn File.read("/proc/self/status")[/^VmHWM:.*/] }'
    COMMAND = 'load "exe/pf2c"'

    module_function

    # The path of the program built from support/NAME.c.
    def build(name)
      FileUtils.mkdir_p(DIRECTORY)
      msgpack = `cc -print-file-name=libmsgpack-c.so`.start_with?("/") ? "-lmsgpack-c" : "-lmsgpackc"
      File.join(DIRECTORY, name).tap do |program|
        system("cc", "-O2", "-std=gnu11", "-D_GNU_SOURCE", "-Iext/pf2c", "bench/support/#{name}.c",
               *Dir.glob(SOURCES, base: ROOT), msgpack, "-lz", "-lm", "-o", program, chdir: ROOT, exception: true)
      end
    end

    # Its seconds, its seconds of CPU time, and its peak MB.
    def cost(*, script: COMMAND)
      before = clocks
      output, status = Open3.capture2e(RbConfig.ruby, "-Ilib", "-e", PEAK, "-e", script, *, chdir: ROOT)
      abort output unless status.success?
      [*clocks.zip(before).map { |after, start| after - start }, output[/VmHWM:\s*(\d+)/, 1].to_f / 1024]
    end

    def clocks = [Process.clock_gettime(Process::CLOCK_MONOTONIC), Process.times.then { _1.cutime + _1.cstime }]
  end
end
