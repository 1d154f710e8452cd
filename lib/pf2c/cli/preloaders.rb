# frozen_string_literal: true

module Pf2c
  module CLI
    # Finds out whether a command has left its work to a server that was running before it, as under Spring. Such a
    # server is a Ruby in the same project that has a socket open, and has seen a child end while the command ran.
    class Preloaders
      # Among the fields of /proc/PID/stat that follow the name. The faults are those of the children that have ended.
      PARENT = 1
      CHILD_FAULTS = 8

      # Spring's binstubs then run the job themselves.
      def self.environment = ENV.key?("DISABLE_SPRING") ? {} : { "DISABLE_SPRING" => "1" }

      # Before the command starts.
      def initialize
        @before = (Dir.glob("[0-9]*", base: "/proc").map(&:to_i) - lineage(Process.pid))
                  .select { server?(_1) }.to_h { [_1, field(_1, CHILD_FAULTS)] }
      end

      # After it has ended: a sentence for each server that has run a job.
      def warnings
        @before.filter_map { |pid, faults| warning(pid) if field(pid, CHILD_FAULTS) > faults }
      end

      private

      def warning(pid)
        if title(pid).start_with?("spring ")
          "Spring (process #{pid}) was running before, so the job that it ran is not in this profile; " \
            "run `spring stop` and record again"
        else
          "process #{pid}, a Ruby server that was running before, ran a job meanwhile, which is not in this profile; " \
            "if that is the command's preloader, stop it and record again"
        end
      end

      def lineage(pid) = pid.positive? ? [pid, *lineage(field(pid, PARENT))] : []

      # Another pf2c command has a socket and children too.
      def server?(pid)
        File.identical?("/proc/#{pid}/exe", "/proc/self/exe") && nearby?(File.readlink("/proc/#{pid}/cwd")) &&
          !title(pid).match?(/\bpf2c\0(?:record|serve)\0/) &&
          Dir.children("/proc/#{pid}/fd").any? { _1.to_i > 2 && File.socket?("/proc/#{pid}/fd/#{_1}") }
      rescue SystemCallError
        false # it has ended, or is another user's
      end

      # One of the two directories holds the other. Every daemon is at the root, which this never matches.
      def nearby?(directory)
        shorter, longer = [directory, Dir.pwd].map { "#{_1.b}/" }.sort_by(&:size)
        longer.to_s.start_with?(shorter.to_s)
      end

      def title(pid) = read(pid, "cmdline")

      def field(pid, index) = read(pid, "stat").rpartition(") ").last.split[index].to_i

      def read(pid, name)
        File.binread("/proc/#{pid}/#{name}")
      rescue SystemCallError
        ""
      end
    end
  end
end
