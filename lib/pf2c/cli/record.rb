# frozen_string_literal: true

require_relative "../cli"
require_relative "../loader"
require_relative "ending"
require_relative "launcher"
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

        launcher = Launcher.new(options, command)
        status = launcher.run
        saved = save(launcher)
        status.success? && !saved ? FAILURE : Ending.like(status, @out, @err)
      rescue Launcher::LaunchError => e
        say(e.message)
        e.status
      end

      private

      def parser
        OptionParser.new(BANNER, 26, "  ") do |flags|
          flags.base.long.clear
          Options.define_flags(flags, @keywords)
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

      def save(launcher)
        problem = disk_problem(launcher.path)
        say("the profile may be incomplete: #{problem}") if problem
        launcher.recorded? ? keep(launcher) : give_up(launcher, problem)
        problem.nil?
      rescue Error => e
        say(launcher.converted? ? "#{e.message}; the recording is in #{launcher.path}" : e.message)
        false
      end

      def give_up(launcher, problem)
        launcher.abandon
        return if problem

        say("nothing was recorded: the command did not run this Ruby (#{RbConfig.ruby}, #{RUBY_VERSION})")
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
        return "#{path} has reached the limit of ulimit -f" if File.size(path) >= Process.getrlimit(:FSIZE).first

        Output.new("#{path}.probe").open { |io| io.write("\0" * [PROBE_BYTES, Process.getrlimit(:FSIZE).first].min) }
        File.unlink("#{path}.probe")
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
