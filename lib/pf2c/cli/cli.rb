# frozen_string_literal: true

require "optparse"

require_relative "../errors"
require_relative "../output/output"
require_relative "../output/spelling"
require_relative "../version"

module Pf2c
  # The pf2c command. Each subcommand is a class in cli/NAME.rb, loaded when it is run.
  module CLI
    class UsageError < Error; end

    COMMANDS = {
      "record" => [:Record, "Profile a command, or a process that is running"],
      "threads" => [:Threads, "Show what each thread of a running process is doing"],
      "report" => [:Report, "Show a profile as text, or convert it"],
      "why" => [:Why, "Explain why requests, jobs and tests are slow"],
      "top" => [:Top, "Follow a process or a recording in the terminal"],
      "serve" => [:Serve, "Show a profile in the browser, or a command while it runs"],
      "annotate" => [:Annotate, "Show the hot lines in their source"],
      "perf" => [:Perf, "Record a command with Linux perf, Ruby methods included"],
      "diff" => [:Diff, "Compare two profiles"],
      "heap" => [:Heap, "Show what holds the memory in a heap dump"],
      "push" => [:Push, "Send a continuous recording to Pyroscope"]
    }.freeze

    FAILURE = 1
    WRONG_USAGE = 2
    # As a shell reports a death by these signals.
    INTERRUPTED = 128 + 2

    class << self
      # Gives the exit status.
      def run(argv, out: $stdout, err: $stderr)
        status = dispatch(argv.map { |argument| readable(argument) }, out, err)
        out.flush
        status
      rescue Errno::EPIPE
        0
      rescue Interrupt
        INTERRUPTED
      rescue UsageError, OptionParser::ParseError => e
        complain(err, one_line(e.message), WRONG_USAGE)
      rescue Error, SystemCallError, IOError, NoMemoryError => e
        complain(err, e.is_a?(SystemCallError) ? Output.reason(e) : e.message, FAILURE)
      end

      private

      # Names in a profile are UTF-8 whatever the locale, and a regexp raises on a string that is not valid.
      def readable(argument)
        text = argument.dup.force_encoding(Encoding::UTF_8)
        text.valid_encoding? ? text : text.b
      end

      # OptionParser lists its guesses on lines of their own, without their dashes.
      def one_line(message)
        fault, guesses = message.b.split(/\s*\nDid you mean\?/, 2)
        flags = guesses.to_s.split.map { |name| name.size == 1 ? "-#{name}" : "--#{name}" }
        "#{fault.to_s.gsub(/\s*\n\s*/, " ")}#{"; did you mean #{flags.join(" or ")}?" if flags.any?}"
      end

      def dispatch(argv, out, err)
        name, *rest = argv
        case name
        when nil then say(err, usage, WRONG_USAGE)
        when "version", "--version", "-v" then say(out, "pf2c #{VERSION}", 0)
        when "help", "--help", "-h"
          COMMANDS.key?(rest.first.to_s) ? dispatch([rest.first.to_s, "--help"], out, err) : say(out, usage, 0)
        else catch(:help) { command(name).new(out:, err:).run(rest) }
        end
      end

      def command(name)
        class_name, = COMMANDS.fetch(name) { raise UsageError, unknown(name) }
        require_relative "../boot/engine"
        Unsupported.refuse unless Pf2c.supported?

        require_relative name
        const_get(class_name)
      end

      def unknown(name)
        advice = Spelling.hint(name, [*COMMANDS.keys, "help", "version"])
        advice = "; to read that file, run pf2c report #{name}" if advice.empty? && File.file?(name)
        "unknown command \"#{name}\"#{advice.empty? ? "; see pf2c --help" : advice}"
      end

      def usage
        rows = COMMANDS.transform_values(&:last).merge("version" => "Print the version")
        <<~TEXT
          Usage: pf2c COMMAND [options]

          #{rows.map { |name, summary| "  #{name.ljust(10)}#{summary}" }.join("\n")}

          Start with:  pf2c record -- ruby app.rb && pf2c report profile.msgpack
          Run pf2c COMMAND --help for a command's options.
        TEXT
      end

      def say(io, text, status)
        io.puts(text)
        status
      end

      def complain(err, message, status)
        say(err, "pf2c: #{Output.printable(message)}", status)
      rescue SystemCallError, IOError
        status
      end
    end
  end
  private_constant :CLI
end
