# frozen_string_literal: true

require_relative "cli"

module Pf2c
  module CLI
    # Ends this process as its child ended, by the same signal if need be: only then does Ctrl-C stop a shell's loop.
    module ChildStatus
      class << self
        # Gives the exit status, if this process lives on.
        def pass_on(status, *streams)
          signal = status.termsig or return status.exitstatus || FAILURE

          die_by(signal, streams)
          128 + signal
        end

        private

        def die_by(signal, streams)
          streams.each(&:flush)
          Process.setrlimit(:CORE, 0)
          Signal.trap(signal, "SYSTEM_DEFAULT") unless signal == Signal.list["KILL"]
          Process.kill(signal, Process.pid)
        rescue ArgumentError, SystemCallError, IOError
          nil # Ruby keeps a few signals, such as SIGSEGV, for itself
        end
      end
    end
  end
end
