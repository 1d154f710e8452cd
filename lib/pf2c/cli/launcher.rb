# frozen_string_literal: true

require_relative "claim"
require_relative "cli"
require_relative "executable"
require_relative "loss_listener"
require_relative "../recording/series"
require_relative "../recording/whole_program"
require_relative "preload"
require_relative "preloaders"
require_relative "signal_relay"

module Pf2c
  module CLI
    # Runs a command so that every Ruby in it records into one file, and then puts that file in its place.
    class Launcher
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

      # What a rotating recording has in place of one file.
      attr_reader :series

      def initialize(options, command)
        @options = options
        @command = Preload.command(PRELOAD, command)
        @relay = SignalRelay.new([options.toggle_signal, options.heap_signal].compact)
        @listener = LossListener.new
        @preloaders = Preloaders.new
        Extras.check(options)
        case (destination = Destination.for_program(options))
        when Series then @series = destination
        else @claim = Claim.new(out || Destination::DEFAULT_OUT, destination)
        end
      rescue ArgumentError => e
        raise UsageError, e.message
      end

      # The MessagePack file that grows.
      def path = @claim&.path || series&.shared_spool_path.to_s

      # The name that the user knows the result by.
      def name = @claim&.name || out || Destination::DEFAULT_DIRECTORY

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

      # The rest is for when the command has ended.

      def recorded?
        @claim&.recover
        !File.size?(path).nil?
      rescue SystemCallError => e
        raise Error, Output.new(path).failure(e)
      end

      # Why the profile is not where it was asked for, or may lack the job.
      def warnings = [@claim&.warning, *@preloaders.warnings].compact

      # A sentence, if a process could not save all that it recorded.
      def loss
        first, *others = @listener.losses
        return unless first

        count = (others.map(&:pid).uniq - [first.pid]).size
        "#{Output.printable(name)} is incomplete: samples of process #{first.pid}" \
          "#{" and #{count} more" if count.positive?} were lost: #{Output.printable(first.reason)}"
      end

      def still_recording? = @claim&.still_recording? || false

      def converted? = @claim&.destination&.converted? || false

      def convert(profile)
        @claim&.destination&.write(profile)
        File.unlink(path) unless still_recording?
      end

      # Leaves the directory as it was.
      def abandon = @claim&.abandon

      # Lets another recording have the name.
      def release = @claim&.release

      private

      def out = String.try_convert(@options.out)

      def environment
        resolved = [WholeProgram::ONLY_PID, "PF2C_OUT", "PF2C_FORMAT", "PF2C_CONFIG"].to_h { [_1, nil] }
        { **@options.to_env, **Preload.environment(PRELOAD), **Preloaders.environment, **resolved,
          WholeProgram::JOIN => path, LossReport::VARIABLE => @listener.address }
      end
    end
  end
end
