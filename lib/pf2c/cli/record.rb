# frozen_string_literal: true

require_relative "child_status"
require_relative "cli"
require_relative "../input/loader"
require_relative "launcher"
require_relative "option_flags"
require_relative "summary"

module Pf2c
  module CLI
    # pf2c record: profiles a command, and ends as it did.
    class Record
      BANNER = <<~TEXT
        Usage: pf2c record [options] -- COMMAND...

        Profiles every Ruby process of COMMAND into profile.msgpack, and exits as COMMAND does.

      TEXT
      CONFIG_FILE = ".pf2c.yml"

      def initialize(out:, err:)
        @out = out
        @err = err
        @keywords = {}
        @quiet = false
      end

      def run(argv)
        command = parser.order(argv)
        raise UsageError, "name a command to profile, as in: pf2c record -- ruby app.rb" if command.empty?

        launcher = Launcher.new(@options = options, command)
        say_how_to_start
        status = launcher.run
        saved = save(launcher)
        status.success? && !saved ? FAILURE : ChildStatus.pass_on(status, @out, @err)
      rescue Launcher::LaunchError => e
        say(e.message)
        e.status
      end

      private

      def parser
        OptionParser.new(BANNER, 26, "  ") do |flags|
          flags.base.long.clear
          OptionFlags.define(flags, @keywords)
          flags.on("-q", "--quiet", "Print only warnings and errors") { @quiet = true }
          flags.on("-h", "--help", "Show this help") do
            @out.puts flags.help
            throw :help, 0
          end
        end
      end

      def options
        Options.resolve(@keywords, default_config: CONFIG_FILE)
      rescue ArgumentError => e
        raise UsageError, e.message
      end

      def say_how_to_start
        signal = @options.toggle_signal
        say("idle; kill -#{signal} #{Process.pid} starts and stops profiling") if signal && !@quiet
      end

      # Gives whether nothing was lost.
      def save(launcher)
        series = launcher.series
        loss = launcher.loss
        series ? sum_up(series, launcher) : keep(launcher)
        loss.nil?
      rescue Error => e
        say(launcher.converted? ? "#{e.message}; the recording is in #{launcher.path}" : e.message)
        false
      ensure
        [*launcher.warnings, *loss].each { say(_1) }
        launcher.release
      end

      def give_up(launcher)
        launcher.abandon
        say_nothing_was_recorded unless launcher.loss
      end

      def say_nothing_was_recorded
        signal = @options.toggle_signal
        say("nothing was recorded: #{"no #{signal} came, or " if signal}" \
            "the command did not run this Ruby (#{RbConfig.ruby}, #{RUBY_VERSION})")
      end

      # Without reading the files, which may hold days.
      def sum_up(series, launcher)
        count = series.files.size
        return give_up(launcher) if count.zero?

        say("wrote #{launcher.name}: #{count} file#{"s" unless count == 1}") if sums_up?(launcher)
      end

      def sums_up?(launcher) = !@quiet && launcher.loss.nil?

      def keep(launcher)
        return give_up(launcher) unless launcher.recorded?
        return unless launcher.converted? || sums_up?(launcher)

        profile = Profile.load(launcher.path)
        still_recording = launcher.still_recording?
        convert(launcher, profile) if launcher.converted?
        say_what_was_written(launcher, profile) if sums_up?(launcher)
        say("a process that outlived the command is still recording into #{launcher.path}") if still_recording
      end

      def convert(launcher, profile)
        launcher.convert(profile)
      rescue SignalException
        say("interrupted; the recording is in #{launcher.path}")
        raise
      end

      def say_what_was_written(launcher, profile)
        say("wrote #{launcher.name}: #{Summary.line(profile)}")
        return unless profile.stats[:notices].include?(Recording::FILE_IS_SHARED)

        say("that includes another program, which recorded into the same file by itself")
      end

      def say(message)
        @err.puts "pf2c: #{Output.printable(message)}"
      rescue SystemCallError, IOError
        nil # the command's status matters more
      end
    end
  end
end
