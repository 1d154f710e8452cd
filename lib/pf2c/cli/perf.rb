# frozen_string_literal: true

require "fileutils"
require "shellwords"

require_relative "../boot/linux_only"
require_relative "../perf/stats"
require_relative "child_status"
require_relative "command"
require_relative "executable"
require_relative "held_command"
require_relative "launcher"
require_relative "linux_perf"
require_relative "preload"

module Pf2c
  module CLI
    # pf2c perf: records a command with Linux's perf, with its Ruby methods among the native frames.
    class Perf < Command
      BANNER = <<~TEXT
        Usage: pf2c perf [options] -- COMMAND...

        Records COMMAND with Linux perf, with Ruby methods between the native frames, and exits as COMMAND does.

      TEXT
      PRELOAD = "pf2c_perf_preload.rb"
      FREQUENCIES = (1..10_000)
      FELL_BEHIND = "warning: perf fell behind, so samples or their names are missing; try a lower --frequency"
      LIST = Pf2c::Perf.const_get(:Stats)::LIST
      # What an earlier run left in the directory beside the output.
      LEFTOVERS = /\A(?:jit-\d+\.dump|jitted-\d+-\d+\.so|raw\.data\.old|#{Regexp.escape(LIST)})\z/

      def initialize(out:, err:)
        super
        @name = "perf.data"
        @frequency = 99
        @patterns = Hash.new { |lists, variable| lists[variable] = [] }
        @quiet = false
      end

      def run(argv)
        command = parser.order(argv)
        raise Error, LinuxOnly.refusal("pf2c perf") unless LinuxOnly.available?
        raise UsageError, "name a command to profile, as in: pf2c perf -- ruby app.rb" if command.empty?

        find(command.fetch(0))
        ChildStatus.pass_on(record(Preload.command(PRELOAD, command)), out, err)
      rescue Launcher::LaunchError => e
        say(e.message)
        e.status
      end

      private

      def parser
        OptionParser.new(BANNER, 26, "  ") do |flags|
          flags.base.long.clear
          flags.on("-o", "--out FILE", "Where to write (default: perf.data)") { @name = _1 }
          flags.on("-F", "--frequency HZ", "Samples a second (default: 99)") { @frequency = frequency(_1) }
          flags.on("--include GLOB", "Wrap only these files or methods") { @patterns["PF2C_PERF_INCLUDE"] << _1 }
          flags.on("--exclude GLOB", "Leave these files or methods alone") { @patterns["PF2C_PERF_EXCLUDE"] << _1 }
          flags.on("-q", "--quiet", "Print only warnings and errors") { @quiet = true }
          flags.on("-h", "--help", "Show this help") do
            out.puts flags.help
            throw :help, 0
          end
        end
      end

      def frequency(text)
        hertz = Integer(text, 10, exception: false)
        return hertz if hertz && FREQUENCIES.cover?(hertz)

        raise UsageError, "--frequency takes a number from 1 to #{FREQUENCIES.last}; not \"#{text}\""
      end

      # These checks come first, so that a refusal leaves the files of an earlier run as they were.
      def find(program)
        return if Executable.find(program)

        raise Executable.candidates(program).empty? ? Errno::ENOENT : Errno::EACCES
      rescue SystemCallError => e
        raise Launcher::LaunchError.new(program, e)
      end

      def record(command)
        perf = LinuxPerf.new(frequency: @frequency)
        raw = File.join(directory, "raw.data")
        make_directory
        status = HeldCommand.start(environment, command) do |held|
          perf.record(held.pid, raw) do
            clear_directory
            held.run
          end
        end
        finish(perf, raw)
        status
      ensure
        Dir.rmdir(directory) if File.directory?(directory) && Dir.empty?(directory)
      end

      def finish(perf, raw)
        raise Error, "perf recorded nothing" unless File.size?(raw)

        say(FELL_BEHIND) if perf.lost_events?(raw)
        perf.inject(raw, File.absolute_path(@name))
        FileUtils.rm_f([raw, *Dir.glob("jit-*.dump", base: directory).map { File.join(directory, _1) }])
        summarize
      end

      # perf.data names the files in it by their full paths.
      def directory = "#{File.absolute_path(@name)}.jit"

      def make_directory
        raise Error, "cannot write #{@name}: it is not a plain file" if File.exist?(@name) && !File.file?(@name)

        Dir.mkdir(directory) unless File.directory?(directory)
      rescue SystemCallError => e
        raise Error, "cannot write #{@name}: #{Output.reason(e)}"
      end

      def clear_directory
        Dir.children(directory).each { |name| File.unlink(File.join(directory, name)) if name.b.match?(LEFTOVERS) }
      end

      def environment
        Preload.environment(PRELOAD)
               .merge(@patterns.transform_values { |globs| globs.join(",") }, { "PF2C_PERF_DIR" => directory })
      end

      def summarize
        rows = listed
        rows.fetch("error", []).each { |row| say("warning: #{row.last}") }
        say("warning: no file with Ruby methods was loaded by #{RbConfig.ruby}") if rows.empty?
        return if @quiet

        say(counts(rows)) unless rows.empty?
        say("wrote #{@name}; read it with: perf report -i #{Shellwords.escape(@name)}")
      end

      def listed
        path = File.join(directory, LIST)
        text = File.exist?(path) ? File.binread(path) : ""
        text.lines(chomp: true).uniq.map { |line| line.split("\t", 3) }.group_by(&:first)
      end

      def counts(rows)
        wrapped, methods, files = %w[wrapped method file].map { |kind| rows.fetch(kind, []).size }
        "methods: #{wrapped} wrapped, #{methods} left alone; files left alone: #{files}; see #{@name}.jit/#{LIST}"
      end

      def say(message) = err.puts("pf2c: #{Output.printable(message)}")
    end
  end
end
