# frozen_string_literal: true

require "etc"

require_relative "errors"

module Pf2c
  module Attach
    # What the system says of a process at one moment. Without Linux's /proc, that is little.
    class Target
      FILES_OF_RUBY = %r{/libruby|/ruby[\d.]*$|/enc/encdb\.so}

      attr_reader :pid

      # A /proc that was mounted for another pid namespace would describe other processes.
      def self.proc? = File.symlink?("/proc/self") && File.readlink("/proc/self") == Process.pid.to_s

      def initialize(pid)
        @pid = pid
        @status = read("status").scan(/^(\w+):\t(.*)/).to_h { |key, value| [key.to_s, value.to_s.split] }
      end

      # Raises unless the process is alive, and the caller's to look into.
      def check
        raise Gone, "there is no process #{pid}; `ps ax` lists those that there are" if signal_error == Errno::ESRCH
        raise Gone, "process #{pid} has ended, and is a zombie until its parent waits for it" if state == "Z"

        group = @status.dig("Tgid", 0)
        raise Error, "#{pid} is a thread of process #{group}; give that pid" if group && group != pid.to_s
        raise Error, "process #{pid} belongs to #{owner}; run pf2c as that user or as root" if foreign?
      end

      def stopped? = %w[T t].include?(state)

      def name = @status["Name"]&.join(" ")

      # The pid that it knows itself by, in its container.
      def inner_pid = @status.dig("NSpid", -1) || pid.to_s

      # Real, effective, saved, and for files.
      def users = @status.fetch("Uid", []).map(&:to_i)

      def owner
        user = users[1] or return "another user"
        Etc.getpwuid(user)&.name.to_s
      rescue ArgumentError
        "user #{user}"
      end

      # True if that cannot be told.
      def ruby? = read("maps").then { _1.empty? || _1.match?(FILES_OF_RUBY) }

      def listener_thread?
        Dir.glob("task/*/comm", base: "/proc/#{pid}").any? { read(_1) == "pf2c listener\n" }
      end

      # Whether it has that file open; true if that cannot be told.
      def may_hold?(link)
        Dir.each_child("/proc/#{pid}/fd").any? do |number|
          File.readlink("/proc/#{pid}/fd/#{number}") == link
        rescue Errno::ENOENT
          false
        end
      rescue SystemCallError
        true
      end

      # One of its files in /proc; empty if that cannot be read.
      def read(name)
        Target.proc? ? File.binread("/proc/#{pid}/#{name}") : ""
      rescue SystemCallError
        ""
      end

      private

      def state = @status.dig("State", 0)

      def foreign? = !Process.euid.zero? && (users.empty? ? signal_error == Errno::EPERM : users[1] != Process.euid)

      def signal_error
        pid.positive? ? Process.kill(0, pid) && nil : Errno::ESRCH
      rescue RangeError
        Errno::ESRCH
      rescue SystemCallError => e
        e.class
      end
    end
  end
end
