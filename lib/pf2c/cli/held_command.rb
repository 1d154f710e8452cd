# frozen_string_literal: true

require_relative "cli"
require_relative "launcher"
require_relative "signal_relay"

module Pf2c
  module CLI
    # A command that has its pid, but waits to be run: so that perf can attach first, and miss nothing.
    class HeldCommand
      attr_reader :pid

      # Yields it. If the block does not run it, it ends without having started.
      def self.start(environment, command)
        held = new(environment, command)
        yield held
      ensure
        held&.abandon
      end

      def initialize(environment, command)
        gate, @opener = IO.pipe
        @pid = fork { wait_and_exec(gate, environment, command) }.to_i
        gate.close
      end

      # Gives its Process::Status.
      def run
        SignalRelay.run do
          @opener.puts
          @opener.close
          pid
        end
      end

      def abandon
        return if @opener.closed?

        @opener.close
        Process.wait(pid)
      end

      private

      def wait_and_exec(gate, environment, command)
        @opener.close
        program = command.fetch(0)
        exec(environment, [program, program], *command.drop(1)) if gate.gets # steep:ignore
      rescue SystemCallError => e
        failure = Launcher::LaunchError.new(command.fetch(0), e)
        warn "pf2c: #{Output.printable(failure.message)}"
      ensure
        exit!(failure&.status || FAILURE)
      end
    end
  end
end
