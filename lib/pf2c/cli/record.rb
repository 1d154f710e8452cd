# frozen_string_literal: true

require_relative "child_status"
require_relative "cli"
require_relative "duration"
require_relative "executable"
require_relative "../input/loader"
require_relative "launcher"
require_relative "option_flags"
require_relative "summary"

module Pf2c
  module CLI
    # pf2c record: profiles a command, and ends as it did; or a process that is already running.
    class Record
      BANNER = <<~TEXT
        Usage: pf2c record [options] -- COMMAND...
               pf2c record [options] --pid PID [--duration TIME]

        Profiles every Ruby process of COMMAND into profile.msgpack, and exits as COMMAND does.
        With --pid, profiles a running process that has required pf2c/listen, and its descendants.

      TEXT
      CONFIG_FILE = ".pf2c.yml"
      # A process that was on a core for less than this share of the time was waiting.
      IDLE_SHARE = 0.01

      def initialize(out:, err:)
        @out = out
        @err = err
        @keywords = {}
        @quiet = false
      end

      def run(argv)
        command = parser.order(argv)
        pid = @pid
        raise UsageError, "give --pid or a command, not both" if pid && command.any?

        pid ? attach(pid) : launch(command)
      end

      private

      def launch(command)
        raise UsageError, "name a command to profile, as in: pf2c record -- ruby app.rb; or --pid PID" if command.empty?
        raise UsageError, "--duration needs --pid; to limit a command: pf2c record -- timeout 30 COMMAND" if @seconds

        refuse_pid(command.fetch(0))
        launcher = Launcher.new(@options = options, command)
        say_how_to_start
        status = launcher.run
        saved = save(launcher)
        status.success? && !saved ? FAILURE : ChildStatus.pass_on(status, @out, @err)
      rescue Launcher::LaunchError => e
        say(e.message)
        e.status
      end

      def refuse_pid(word)
        return unless word.match?(/\A\d+\z/) && !Executable.find(word)

        raise UsageError, "#{word} is no command; to record that process, give --pid #{word}"
      end

      def attach(pid)
        require_relative "record/attacher"
        attacher = Attacher.new(@options = options, pid, seconds: @seconds, progress: Progress.new(@err),
                                                         quiet: @quiet) { say(_1) }
        attacher.run
        save(attacher) && !attacher.empty? ? 0 : FAILURE
      end

      def parser
        OptionParser.new(BANNER, 26, "  ") do |flags|
          flags.base.long.clear
          flags.on("-p", "--pid PID", "Record this running process") { @pid = pid_from(_1) }
          flags.on("-d", "--duration TIME", "With --pid, stop after this long: 30s, 2m (default: at Ctrl-C)") do |time|
            @seconds = Duration.positive_microseconds(time, "--duration") / 1e6
          end
          OptionFlags.define(flags, @keywords)
          flags.on("-q", "--quiet", "Print only warnings and errors") { @quiet = true }
          flags.on("-h", "--help", "Show this help") do
            @out.puts flags.help
            throw :help, 0
          end
        end
      end

      def pid_from(text)
        text.match?(/\A[1-9]\d{0,8}\z/) ? text.to_i : raise(UsageError, "--pid takes a process's id, not \"#{text}\"")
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
      def save(recorder)
        series = recorder.series
        loss = recorder.loss
        series ? sum_up(series, recorder) : keep(recorder)
        loss.nil?
      rescue Error => e
        say(recorder.converted? ? "#{e.message}; the recording is in #{recorder.path}" : e.message)
        false
      ensure
        [*recorder.warnings, *loss].each { say(_1) }
        recorder.release
      end

      def give_up(recorder)
        recorder.abandon
        say_nothing_was_recorded unless recorder.loss
      end

      def say_nothing_was_recorded
        return say("nothing was recorded: process #{@pid} ended before it had sent anything") if @pid

        signal = @options.toggle_signal
        say("nothing was recorded: #{"no #{signal} came, or " if signal}" \
            "the command did not run this Ruby (#{RbConfig.ruby}, #{RUBY_VERSION})")
      end

      # Without reading the files, which may hold days.
      def sum_up(series, recorder)
        count = series.files.size
        return give_up(recorder) if count.zero?

        say("wrote #{recorder.name}: #{count} file#{"s" unless count == 1}") if sums_up?(recorder)
      end

      def sums_up?(recorder) = !@quiet && recorder.loss.nil?

      def keep(recorder)
        return give_up(recorder) unless recorder.recorded?
        return unless recorder.converted? || sums_up?(recorder)

        profile = Profile.load(recorder.path)
        still_recording = recorder.still_recording?
        convert(recorder, profile) if recorder.converted?
        say_what_was_written(recorder, profile) if sums_up?(recorder)
        say("a process that outlived the command is still recording into #{recorder.path}") if still_recording
      end

      def convert(recorder, profile)
        recorder.convert(profile)
      rescue SignalException
        say("interrupted; the recording is in #{recorder.path}")
        raise
      end

      def say_what_was_written(recorder, profile)
        say("wrote #{recorder.name}: #{Summary.line(profile)}")
        say_how_to_see_waits(profile.stats) if @pid
        return unless profile.stats[:notices].include?(Recording::FILE_IS_SHARED)

        say("that includes another program, which recorded into the same file by itself")
      end

      def say_how_to_see_waits(stats)
        return if stats[:wall_ms] || stats[:cpu_ms] > stats[:duration_ms] * IDLE_SHARE

        say("next to nothing ran; to see what it waits for, add --time-mode wall, or run pf2c threads #{@pid}")
      end

      def say(message)
        @err.puts "pf2c: #{Output.printable(message)}"
      rescue SystemCallError, IOError
        nil # the command's status matters more
      end
    end
  end
end
