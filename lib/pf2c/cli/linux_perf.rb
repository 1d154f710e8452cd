# frozen_string_literal: true

require "etc"
require "open3"
require "tmpdir"

require_relative "cli"

module Pf2c
  module CLI
    # Runs Linux's perf with the flags that trampolines need, and puts its refusals into a line.
    class LinuxPerf
      PARANOID = "/proc/sys/kernel/perf_event_paranoid"
      # The most that the kernel copies for a sample.
      STACK_BYTES = 65_528
      # Of the kernel's buffers, one for each CPU. perf's own holds seven such samples, and what overflows may be the
      # record of a mapping, without which no later stack can be read.
      BUFFER_KB = [32_768, 4096, 1024].freeze
      ALL_BUFFERS_KB = 524_288
      REFUSED = /permission|not permitted|perf_event_paranoid|access to performance monitoring/i

      def initialize(frequency:)
        @frequency = frequency
      end

      # Records the process and its descendants into `path` while the block runs. perf does not start the command
      # itself, and has a process group of its own: on Ctrl-C it would cut the program's shutdown short with a SIGTERM.
      def record(pid, path)
        Dir.mktmpdir("pf2c") do |directory|
          log = File.join(directory, "log")
          perf = attach(pid, path, log)
          begin
            yield
          ensure
            stop(perf)
          end
        end
      end

      # Whether perf fell behind the kernel as it recorded that file.
      def lost_events?(path)
        counts, = Open3.capture2e("perf", "report", "--stats", "--input", path)
        counts.scrub.match?(/^ *LOST\w* events: *[1-9]/)
      end

      # perf would also copy a file for each method into ~/.debug, for good.
      def inject(from, to)
        output, status = Dir.mktmpdir("pf2c") do |cache|
          Open3.capture2e("perf", "--buildid-dir", cache, "inject", "--jit", "--input", from, "--output", to)
        end
        return if status.success?

        raise Error, "perf inject failed: #{gist(output.scrub)}; the recording is in #{from}"
      end

      private

      # Gives perf's pid, once it has said that it is recording. Only trying tells how much memory the user may lock.
      def attach(pid, path, log)
        sizes = BUFFER_KB.select { |size| size * Etc.nprocessors <= ALL_BUFFERS_KB }
        [*sizes.map { |size| "--mmap-pages=#{size}K" }, nil].each do |buffer|
          perf = try([*record_flags(pid, path), buffer].compact, log)
          return perf if perf
          break unless File.read(log).scrub.include?("mapping pages")
        end
        raise Error, explain(File.read(log).scrub)
      end

      def try(flags, log)
        orders, @orders = IO.pipe
        @answers, answers = IO.pipe
        @orders.puts "enable"
        perf = start(flags, log, orders, answers)
        return perf if @answers.gets

        stop(perf)
        nil
      end

      def start(flags, log, orders, answers)
        control = "fd:#{orders.fileno},#{answers.fileno}"
        options = { orders => orders, answers => answers, in: File::NULL, %i[out err] => log, pgroup: true }
        spawn("perf", *flags, *without_history, "--control", control, options) # steep:ignore
      rescue Errno::ENOENT
        raise Error, "perf is not installed; it is in linux-perf (Debian), linux-tools (Ubuntu) or perf (Fedora)"
      ensure
        [orders, answers].each(&:close)
      end

      # What the process has mapped before its exec would only mislead perf's unwinder.
      def without_history
        known, = Open3.capture2e("perf", "record", "--list-opts")
        known.split.include?("--synth") ? ["--synth=no"] : []
      end

      def stop(perf)
        Process.kill("INT", perf)
        Process.wait(perf)
        [@orders, @answers].each(&:close)
      end

      # The jitdump is dated by the monotonic clock. Ruby has no frame pointers, so stacks are copied and unwound later.
      def record_flags(pid, path)
        ["record", "--pid", pid.to_s, "--clockid", "mono", "--call-graph", "dwarf,#{STACK_BYTES}", "--delay=-1",
         "--freq", @frequency.to_s, "--no-buildid", "--no-buildid-cache", "--output", path]
      end

      def explain(complaint)
        return "perf does not work here: #{gist(complaint)}" unless complaint.match?(REFUSED)

        level = File.readable?(PARANOID) ? File.read(PARANOID).to_i : 0
        cause = if level > 2
                  "kernel.perf_event_paranoid is #{level}, and must be 2 or less"
                else
                  "the kernel refuses perf_event_open; a container needs CAP_PERFMON"
                end
        "perf is forbidden here: #{cause}. pf2c record needs no such right"
      end

      def gist(complaint) = complaint.lines.map(&:strip).grep_v(/\A(?:Error:)?\z/).first || "it gave no reason"
    end
  end
end
