# frozen_string_literal: true

require_relative "command"
require_relative "../options"
require_relative "../server"
require_relative "../server/follower"
require_relative "../server/subject"

module Pf2c
  module CLI
    class Serve < Command
      BANNER = <<~TEXT
        Usage: pf2c serve [options] [filters] FILE...
               pf2c serve [options] [recording options] -- COMMAND...

        Shows saved profiles in the browser, or profiles a command and shows it while it runs.
      TEXT
      PORTS = 0..65_535

      def initialize(out:, err:)
        super
        @address = "127.0.0.1"
        @port = 0
        @source = true
        @keywords = {}
      end

      def run(argv)
        split = argv.index("--")
        paths = parse(argv.take(split || argv.size), BANNER) { |parser| add_flags(parser) }
        split ? follow(argv.drop(split + 1), paths) : show(paths)
      end

      private

      def add_flags(parser)
        parser.on("-b", "--bind ADDRESS", "Listen on this address (default: #{@address})") { @address = _1 }
        parser.on("-p", "--port PORT", "Listen on this port (default: a free one)") { @port = port(_1) }
        parser.on("--base FILE", "A profile to compare with, in the diff view") { @base = _1 }
        parser.on("--no-source", "Do not show the text of source files") { @source = false }
        parser.separator "\nFilters, for FILE:"
        filter_flags(parser)
        parser.separator "\nRecording options, for COMMAND:"
        Options.define_flags(parser, @keywords)
      end

      def port(text)
        number = Integer(text, 10, exception: false)
        return number if number && PORTS.cover?(number)

        raise UsageError, "--port takes a number from #{PORTS.begin} to #{PORTS.end}, not \"#{text}\""
      end

      def show(paths)
        raise UsageError, "recording options need a command: pf2c serve [options] -- COMMAND" if @keywords.any?

        subject = subject_of(Server::Subject::Saved.new(filter.select(load_model(paths))))
        serving(subject) do
          subject.data # while the user opens the page
          wait_for_interrupt
        end
        0
      end

      def follow(command, paths)
        raise UsageError, "name a command after --, such as: pf2c serve -- ruby app.rb" if command.empty?
        raise UsageError, "give files or a command, not both" if paths.any?

        require_relative "launcher"
        launcher = Launcher.new(Options.resolve(@keywords, default_config: ".pf2c.yml"), command)
        follower = Server::Follower.new(launcher.path)
        serving(subject_of(follower)) do
          status = launcher.run
          follower.end!
          err.puts "pf2c: the command has ended; its profile is #{Output.printable(launcher.path)}. Press Ctrl-C to stop."
          wait_for_interrupt
          status.exitstatus || (128 + status.termsig.to_i)
        end
      end

      def subject_of(origin)
        path = @base
        Server::Subject.new(origin, base: path && filter.select(load_model([path])), source: @source)
      end

      def serving(subject)
        server = Server.new(subject, address: @address, port: @port)
        Thread.new { server.start }
        err.puts "pf2c: warning: other machines can reach this address, and nothing is encrypted" unless server.loopback?
        err.puts "pf2c: serving on #{server.url}", "pf2c: or in the Firefox Profiler: #{server.firefox_url}"
        yield
      ensure
        server&.shutdown
      end

      def wait_for_interrupt
        sleep
      rescue SignalException
        nil
      end
    end
  end
end
