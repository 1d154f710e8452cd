# frozen_string_literal: true

require_relative "cli"
require_relative "../recording/series"
require_relative "../recording/whole_program"
require_relative "preload"
require_relative "signal_relay"

module Pf2c
  module CLI
    # Runs a command so that every Ruby in it records into one file, and then puts that file in its place.
    class Launcher
      # The command could not be run. A shell would exit with `status`.
      class LaunchError < Error
        attr_reader :status

        def initialize(program, cause)
          super("cannot run #{program}: #{Output.reason(cause)}")
          @status = cause.is_a?(Errno::ENOENT) ? 127 : 126
        end
      end

      # The MessagePack file that grows, and the name that the user knows the result by.
      attr_reader :path, :name
      # What a rotating recording has in place of that file.
      attr_reader :series

      def initialize(options, command)
        @options = options
        @command = command
        @relay = SignalRelay.new([options.toggle_signal, options.heap_signal].compact)
        Extras.check(options)
        destination = @destination = Destination.for_program(options)
        @series = destination if destination.is_a?(Series)
        @name = options.out || (series ? Destination::DEFAULT_DIRECTORY : Destination::DEFAULT_OUT)
        @path = destination.shared_spool_path
        begin_file(destination) if destination.is_a?(Destination)
      rescue ArgumentError => e
        raise UsageError, e.message
      end

      # Gives the command's Process::Status.
      def run
        # Named twice, it never goes through a shell.
        program = @command.fetch(0)
        @relay.run { Process.spawn(environment, [program, program], *@command.drop(1)) }
      rescue SystemCallError => e
        abandon
        raise LaunchError.new(@command.first, e)
      end

      def signals = @relay.received

      def recorded? = !File.size?(path).nil?

      # Whether a process that outlived the command, such as a daemon, goes on recording.
      def still_recording?
        spool = Native::Spool.open(path, false)
        spool.open_elsewhere?
      ensure
        spool&.close
      end

      def converted? = @destination.converted?

      def convert(profile)
        @destination.write(profile)
        File.unlink(path) unless still_recording?
      end

      # Leaves the directory as it was.
      def abandon
        File.unlink(path) if File.exist?(path)
        previous = @previous
        File.rename("#{previous}.old", previous) if previous
      end

      private

      def begin_file(destination)
        file = destination.path
        put_aside(file) if file && destination.regular_file? && File.size?(file)
        File.binwrite(path, "")
      end

      def put_aside(file)
        previous = @previous = File.realpath(file)
        File.rename(previous, "#{previous}.old")
      rescue SystemCallError => e
        raise Error, "cannot keep the previous #{name} as #{name}.old: #{Output.reason(e)}"
      end

      def environment
        resolved = [WholeProgram::ONLY_PID, "PF2C_OUT", "PF2C_FORMAT", "PF2C_CONFIG"].to_h { [_1, nil] }
        { **@options.to_env, **Preload.environment("pf2c_preload.rb"), **resolved, WholeProgram::JOIN => path }
      end
    end
  end
end
