# frozen_string_literal: true

require_relative "../support/harness"

module Bench
  module Why
    # A control group below this process's own that may use only a part of a core, as a container with a CPU limit does.
    class Quota
      PERIOD_US = 100_000

      # Yields nil where none can be made: that takes root, or a delegated group.
      def self.open(cores)
        quota = begin
          new(cores)
        rescue SystemCallError
          nil
        end
        yield quota
      ensure
        quota&.close
      end

      def initialize(cores)
        groups = File.read("/proc/self/cgroup")
        version1 = groups[/^\d+:cpu(?:,cpuacct)?:(.*)/, 1]
        @path = File.join("/sys/fs/cgroup", version1 ? "cpu#{version1}" : groups[/^0::(.*)/, 1], "pf2c-#{Process.pid}")
        @limit = File.join(@path, version1 ? "cpu.cfs_quota_us" : "cpu.max")
        @quota_us = (cores * PERIOD_US).round
        Dir.mkdir(@path)
        close || raise(Errno::ENOENT, @limit) unless File.exist?(@limit)
      end

      # A command that runs the rest of its line in the group.
      def wrapper = ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', @path]

      # The group is free until now, so that a boot is not held up.
      def enforce = File.write(@limit, @quota_us)

      # By the kernel, summed over the cores.
      def throttled_s
        unit, amount = File.read(File.join(@path, "cpu.stat")).match(/^throttled_(usec|time) (\d+)/).captures
        Integer(amount) / (unit == "usec" ? 1e6 : 1e9)
      end

      def close = Dir.rmdir(@path) && nil
    end
  end
end
