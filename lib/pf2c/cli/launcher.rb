# frozen_string_literal: true

require "rbconfig"

require_relative "../whole_program"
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

      PRELOAD = File.expand_path("../preload/pf2c_preload.rb", __dir__.to_s)

      # The MessagePack file that grows, and the name that the user knows the result by.
      attr_reader :path, :name

      def initialize(options, command)
        @options = options
        @command = command
        @name = options.out || WholeProgram::DEFAULT_OUT
        @destination = Destination.new(@name, options.format, :msgpack)
        @path = @destination.shared_spool_path
        set_previous_aside
        File.binwrite(path, "")
      end

      # Gives the command's Process::Status.
      def run
        SignalRelay.run { Process.spawn(environment, [@command.first, @command.first], *@command.drop(1)) }
      rescue SystemCallError => e
        abandon
        raise LaunchError.new(@command.first, e)
      end

      def recorded? = !File.size?(path).nil?

      # Whether a process that outlived the command, such as a daemon, goes on recording.
      def still_recording?
        spool = Native::Spool.open(path, false)
        spool.busy_elsewhere?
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
        File.rename("#{@previous}.old", @previous) if @previous
      end

      private

      def set_previous_aside
        file = @destination.path
        return unless file && @destination.regular_file? && File.size?(file)

        @previous = File.realpath(file)
        File.rename(@previous, "#{@previous}.old")
      rescue SystemCallError => e
        raise Error, "cannot keep the previous #{name} as #{name}.old: #{Output.reason(e)}"
      end

      def environment
        @options.to_env.merge(
          preload, WholeProgram::JOIN => path, WholeProgram::ONLY_PID => nil,
                   "PF2C_OUT" => nil, "PF2C_FORMAT" => nil, "PF2C_CONFIG" => nil,
                   "PF2C_ENGINE" => $LOADED_FEATURES.find { |feature| File.basename(feature) == "pf2c.so" },
                   "PF2C_RUBY" => "#{RUBY_ENGINE} #{RUBY_VERSION} #{RbConfig::CONFIG["prefix"]}"
        )
      end

      # RUBYOPT cannot hold a space, and RUBYLIB is more often reset: so that is the second choice.
      def preload
        return { "RUBYOPT" => joined("RUBYOPT", "-r#{PRELOAD}", " ") } unless PRELOAD.b.match?(/\s/)

        { "RUBYOPT" => joined("RUBYOPT", "-r#{File.basename(PRELOAD)}", " "),
          "RUBYLIB" => joined("RUBYLIB", File.dirname(PRELOAD), File::PATH_SEPARATOR) }
      end

      def joined(variable, ours, separator) = [ours.b, ENV.fetch(variable, "").b].reject(&:empty?).join(separator)
    end
  end
end
