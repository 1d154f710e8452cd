# frozen_string_literal: true

require_relative "address"
require_relative "family"
require_relative "../output/output"

module Pf2c
  module Attach
    # Says in one line why a live process has no socket that the caller can reach, and what to do.
    class Absence
      ADVICE = 'add `require "pf2c/listen"` to the program, or start it with RUBYOPT=-rpf2c/listen'

      def initialize(target)
        @target = target
        @subject = "process #{target.pid}#{" (#{Output.printable(target.name.to_s)})" if target.name}"
      end

      def error = @target.listener_thread? ? Error.new("#{@subject} #{obstacle}") : NotListening.new(not_listening)

      private

      def not_listening
        heir = listening_descendant
        return "#{@subject} does not listen, but its descendant #{heir} does; give that pid" if heir
        return "#{@subject} does not listen; #{ADVICE}" if @target.ruby?

        "#{@subject} is not a Ruby process; give the pid of one that has `require \"pf2c/listen\"`"
      end

      def obstacle
        path = Address.new(@target).bound_paths.first
        return "could make no socket in /tmp, $TMPDIR, /dev/shm or /var/tmp; restart it with one writable" unless path

        shown = Output.printable(path)
        return "listens at #{shown}, which this user cannot reach; run pf2c as root, or in its container" unless
          removed?(path)

        "listened at #{shown}, but that file has been removed, or its directory changed; restart it to listen again"
      end

      def removed?(path)
        File.lstat("/proc/#{@target.pid}/root#{path}")
        true
      rescue SystemCallError => e
        e.is_a?(Errno::ENOENT)
      end

      def listening_descendant
        (Family.new(@target.pid).look - [@target.pid]).find { Address.new(Target.new(_1)).listening? }
      end
    end
  end
end
