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
      PROBE_BYTES = 8192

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

      def save(launcher)
        series = launcher.series
        return sum_up(series, launcher.name).nil? if series

        problem = warn_of_disk(launcher.path)
        launcher.recorded? ? keep(launcher) : give_up(launcher, problem)
        problem.nil?
      rescue Error => e
        say(launcher.converted? ? "#{e.message}; the recording is in #{launcher.path}" : e.message)
        false
      end

      def give_up(launcher, problem)
        launcher.abandon
        say_nothing_was_recorded unless problem
      end

      def say_nothing_was_recorded
        signal = @options.toggle_signal
        say("nothing was recorded: #{"no #{signal} came, or " if signal}" \
            "the command did not run this Ruby (#{RbConfig.ruby}, #{RUBY_VERSION})")
      end

      # Without reading the files, which may hold days. Gives what is wrong with the disk, if anything.
      def sum_up(series, name)
        count = series.files.size
        problem = warn_of_disk(series.path)
        say_nothing_was_recorded if count.zero? && !problem
        say("wrote #{name}: #{count} file#{"s" unless count == 1}") if count.positive? && !@quiet
        problem
      end

      def warn_of_disk(path)
        disk_problem(path).tap { |problem| say("the profile may be incomplete: #{problem}") if problem }
      end

      def keep(launcher)
        profile = Profile.load(launcher.path) if launcher.converted? || !@quiet
        still_recording = launcher.still_recording?
        launcher.convert(profile) if profile && launcher.converted?
        say("wrote #{launcher.name}: #{Summary.line(profile)}") if profile && !@quiet
        return unless still_recording && (launcher.converted? || !@quiet)

        say("a process that outlived the command is still recording into #{launcher.path}")
      end

      # The program is never told that its profile could not be written, so look for the cause here.
      def disk_problem(path)
        limit = Process.getrlimit(:FSIZE).first
        return "#{path} has reached the limit of ulimit -f" if File.size(path) >= limit

        probe = File.join(File.directory?(path) ? path : File.dirname(path), ".pf2c-#{Process.pid}.probe")
        Output.new(probe).open { |io| io.write("\0" * [PROBE_BYTES, limit].min) }
        File.unlink(probe)
        nil
      rescue Errno::ENOSPC, Errno::EDQUOT, Errno::ENOENT => e
        "#{path}: #{Output.reason(e)}"
      rescue SystemCallError
        nil # only the probe is in trouble
      end

      def say(message)
        @err.puts "pf2c: #{Output.printable(message)}"
      rescue SystemCallError, IOError
        nil # the command's status matters more
      end
    end
  end
end
