# frozen_string_literal: true

require_relative "cli"

module Pf2c
  module CLI
    # Ends as a child did. A shell tells a death by a signal from an exit status: on Ctrl-C it leaves a loop.
    module Ending
      class << self
        # Gives the exit status, if this process lives on.
        def like(status, *streams)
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
