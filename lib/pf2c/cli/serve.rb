# frozen_string_literal: true

require_relative "child_status"
require_relative "command"
require_relative "option_flags"
require_relative "executable"
require_relative "record"
require_relative "../server/server"
require_relative "../server/follower"
require_relative "../server/served_profile"

module Pf2c
  module CLI
    class Serve < Command
      BANNER = <<~TEXT
        Usage: pf2c serve [options] [filters] FILE...
               pf2c serve [options] [recording options] [--] COMMAND...

        Shows saved profiles in the browser, or profiles a command and shows it while it runs.
        The recording options are those of pf2c record.
      TEXT
      PORTS = 0..65_535

      def initialize(out:, err:)
        super
        @address = "127.0.0.1"
        @port = 0
        @source = true
        @keywords = {}
        @filter_flags.format = :html
      end

      def run(argv)
        argv = with_separator(argv)
        split = argv.index("--")
        paths = parse(argv.take(split || argv.size), BANNER) do |parser|
          add_flags(parser)
          # Recording flags and filter flags are never offered together, since both have a --label.
          parser.separator split ? "\nRecording options:" : "\nFilters:"
          split ? OptionFlags.define(parser, @keywords) : filter_flags(parser)
        end
        split ? follow(argv.drop(split + 1), paths) : show(paths)
      end

      private

      # A command needs no "--" before it, as in pf2, if its first word is a program and not a profile.
      def with_separator(argv)
        at = 0
        at += takes_value?(argv.fetch(at)) ? 2 : 1 while argv[at]&.match?(/\A-(?!-?\z)/)
        word = argv[at]
        word && Executable.program?(word) ? [*argv.take(at), "--", *argv.drop(at)] : argv
      end

      def takes_value?(flag)
        flag.match?(/\A(?:-[^h]|--(?!no-|help|mine)[^=]+)\z/) && !OptionFlags.boolean?(flag)
      end

      def add_flags(parser)
        parser.on("-b", "--bind ADDRESS", "Listen on this address (default: #{@address})") { @address = address(_1) }
        parser.on("-p", "--port PORT", "Listen on this port (default: a free one)") { @port = port(_1) }
        parser.on("--base FILE", "A profile to compare with, in the diff view") { @base = _1 }
        parser.on("--no-source", "Do not show the text of source files") { @source = false }
      end

      # An empty address, as from an unset variable, would mean every interface.
      def address(text) = text.empty? ? raise(UsageError, "--bind takes an address, such as 127.0.0.1") : text

      def port(text)
        number = Integer(text, 10, exception: false)
        return number if number && PORTS.cover?(number)

        raise UsageError, "--port takes a number from #{PORTS.begin} to #{PORTS.end}, not \"#{text}\""
      end

      def show(paths)
        saved = Server::ServedProfile::Saved.new(filtered(load_model(paths)))
        served = Server::ServedProfile.new(saved, base: load_base, source: @source)
        # The data is made ready while the user opens the page.
        serving(listen(served)) { wait_for_interrupt { served.data } }
        0
      end

      def follow(command, paths)
        raise UsageError, "name a command after --, such as: pf2c serve -- ruby app.rb" if command.empty?
        raise UsageError, "give files or a command, not both" if paths.any?

        base = load_base
        chosen = options
        raise UsageError, "rotate_s does not work with pf2c serve; use pf2c record" if chosen.rotate_s

        launcher = Launcher.new(chosen, command)
        run_and_serve(launcher, base)
      rescue Launcher::LaunchError => e
        say(e.message)
        e.status
      end

      def options
        Options.resolve(@keywords, default_config: Record::CONFIG_FILE)
      rescue ArgumentError => e
        raise UsageError, e.message
      end

      def run_and_serve(launcher, base)
        served = Server::ServedProfile.new(Server::Follower.new(launcher.path), base:, source: @source)
        serving(listen(served) { launcher.abandon }) do
          status = launcher.run
          is_kept = keep(launcher, served, status)
          linger(launcher) if is_kept
          status.success? && (launcher.loss || !is_kept) ? FAILURE : ChildStatus.pass_on(status, out, err)
        end
      end

      def linger(launcher)
        ended = "the command has ended and #{launcher.name} is saved"
        terminated?(launcher) ? say(ended) : wait_for_interrupt { say("#{ended}; still serving until Ctrl-C") }
      end

      # Ctrl-C ends only the command, but a supervisor or a closed terminal wants everything gone.
      def terminated?(launcher) = launcher.signals.intersect?(%w[TERM HUP])

      # Gives whether there is a profile where it was asked for.
      def keep(launcher, served, status)
        unless launcher.recorded?
          launcher.abandon
          raise Error, launcher.loss ||
                       "nothing was recorded: the command did not run this Ruby (#{RbConfig.ruby}, #{RUBY_VERSION})"
        end
        served.end_recording(signal_of(status)) # first, since converting removes the file
        convert(launcher) if launcher.converted?
        [*launcher.warnings, launcher.loss].compact.each { say(_1) }
        launcher.release
        true
      rescue Error => e
        say(e.message)
        false
      end

      def convert(launcher)
        launcher.convert(Profile.load(launcher.path))
      rescue Error => e
        raise Error, "#{e.message}; the recording is in #{Output.printable(launcher.path)}"
      end

      def signal_of(status) = status.termsig&.then { Signal.signame(_1) || _1.to_s }

      def load_base = @base&.then { filtered_file(_1) }

      # If it cannot listen, it yields so that the caller can clean up, and raises.
      def listen(served)
        Server.new(served, address: @address, port: @port)
      rescue Error
        yield if block_given?
        raise
      end

      def serving(server)
        Thread.new { server.start }
        say("warning: other machines can reach this address, and nothing is encrypted") unless server.loopback?
        say("serving on #{server.url}")
        say("or in the Firefox Profiler: #{server.firefox_url}")
        yield
      ensure
        server.shutdown
      end

      def say(message) = err.puts("pf2c: #{Output.printable(message)}")

      def wait_for_interrupt
        yield
        sleep
      rescue SignalException
        nil
      end
    end
  end
end
