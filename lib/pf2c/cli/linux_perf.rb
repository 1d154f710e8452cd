# frozen_string_literal: true

require "tmpdir"

require_relative "../cli"
require_relative "signal_relay"

module Pf2c
  module CLI
    # Runs Linux's perf with the flags that trampolines need, and puts its refusals into a line.
    class LinuxPerf
      PARANOID = "/proc/sys/kernel/perf_event_paranoid"
      # The most that the kernel copies for a sample.
      STACK_BYTES = 65_528
      REFUSED = /permission|not permitted|perf_event_paranoid|access to performance monitoring/i

      def initialize(frequency:)
        @frequency = frequency
      end

      # Records a command that does nothing: with the real one, perf's complaints would mix with the program's output.
      def check
        complaint = Dir.mktmpdir("pf2c") { |directory| attempt(*record_flags("#{directory}/perf.data"), "--", "true") }
        raise Error, explain(complaint) if complaint
      end

      # Gives perf's Process::Status, which follows the command's.
      def record(environment, command, path)
        SignalRelay.run { Process.spawn(environment, "perf", *record_flags(path), "--quiet", "--", *command) }
      end

      # perf would also copy a file for each method into ~/.debug, for good.
      def inject(from, to)
        complaint = Dir.mktmpdir("pf2c") do |cache|
          attempt("--buildid-dir", cache, "inject", "--jit", "--input", from, "--output", to)
        end
        raise Error, "perf inject failed: #{gist(complaint)}; the recording is in #{from}" if complaint
      end

      private

      # The jitdump is dated by the monotonic clock. Ruby has no frame pointers, so stacks are copied and unwound later.
      def record_flags(path)
        ["record", "--clockid", "mono", "--call-graph", "dwarf,#{STACK_BYTES}", "--freq", @frequency.to_s,
         "--no-buildid", "--no-buildid-cache", "--output", path]
      end

      # Gives what perf printed, if it failed.
      def attempt(*flags)
        output = IO.popen(["perf", *flags], in: File::NULL, err: %i[child out], &:read)
        output.to_s.scrub unless Process.last_status&.success?
      rescue Errno::ENOENT
        raise Error, "perf is not installed; install linux-perf (Debian), linux-tools-generic (Ubuntu) or perf (Fedora)"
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
