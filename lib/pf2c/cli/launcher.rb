# frozen_string_literal: true

require_relative "cli"
require_relative "executable"
require_relative "loss_listener"
require_relative "../recording/whole_program"
require_relative "preload"
require_relative "preloaders"
require_relative "recorder"
require_relative "signal_relay"

module Pf2c
  module CLI
    # Runs a command so that every Ruby in it records into one file.
    class Launcher < Recorder
      # The command could not be run. A shell would exit with `status`.
      class LaunchError < Error
        attr_reader :status

        def initialize(program, cause)
          obstacle = Executable.obstacle(program) if cause.is_a?(Errno::ENOENT) || cause.is_a?(Errno::EACCES)
          super("cannot run #{program}: #{obstacle || Output.reason(cause)}")
          @status = cause.is_a?(Errno::ENOENT) && !obstacle ? 127 : 126
        end
      end

      PRELOAD = "pf2c_preload.rb"

      def initialize(options, command)
        @command = Preload.command(PRELOAD, command)
        @relay = SignalRelay.new([options.toggle_signal, options.heap_signal].compact)
        @listener = LossListener.new
        @preloaders = Preloaders.new
        Extras.check(options)
        super(options)
      rescue ArgumentError => e
        raise UsageError, e.message
      end

      # Gives the command's Process::Status.
      def run
        # Named twice, it never goes through a shell.
        program = @command.fetch(0)
        @listener.listen { @relay.run { Process.spawn(environment, [program, program], *@command.drop(1)) } }
      rescue SystemCallError => e
        abandon
        raise LaunchError.new(@command.fetch(0), e)
      end

      def signals = @relay.received

      # Why the profile is not where it was asked for, or may lack the job.
      def warnings = super + @preloaders.warnings

      private

      def losses = @listener.losses.map { [_1.pid, _1.reason] }

      def environment
        resolved = [WholeProgram::ONLY_PID, "PF2C_OUT", "PF2C_FORMAT", "PF2C_CONFIG"].to_h { [_1, nil] }
        { **@options.to_env, **Preload.environment(PRELOAD), **Preloaders.environment, **resolved,
          WholeProgram::JOIN => path, LossReport::VARIABLE => @listener.address }
      end
    end
  end
end
