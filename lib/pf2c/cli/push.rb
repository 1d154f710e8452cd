# frozen_string_literal: true

require_relative "command"
require_relative "push/failures"
require_relative "push/follower"
require_relative "push/journal"
require_relative "push/pyroscope"
require_relative "push/target"
require_relative "signal_queue"

module Pf2c
  module CLI
    # pf2c push: sends the files of a rotating recording to Pyroscope, from outside the profiled process.
    class Push < Command
      BANNER = <<~TEXT
        Usage: pf2c push --server URL --service NAME [options] DIRECTORY

        Follows the files that rotate_s writes, and sends each sample to Grafana Pyroscope once.
        Credentials come from PYROSCOPE_BASIC_AUTH_USER and PYROSCOPE_BASIC_AUTH_PASSWORD, or PYROSCOPE_AUTH_TOKEN.
      TEXT
      JOURNAL_NAME = ".pf2c-push"
      POLL_S = 2
      RETRIES_OF_ONE_RUN = 5
      # Two or three minutes' worth.
      RETRIES_BEFORE_PUTTING_OFF = 8
      LONGEST_BACKOFF_S = 60
      MOST_SECONDS = 3600

      def run(argv)
        @chosen = { labels: {}, timeout: 30 }
        directory = one_directory(parse(argv, BANNER) { |parser| define_flags(parser) })
        target = Target.new(@chosen, ENV)
        say("warning: the credentials travel unencrypted, since the server's URL is not https") if target.exposed?
        @server = Pyroscope.new(target, retries_unstored: !@chosen[:skip_rejected])
        @fitter = Fitter.new(target) { |note| say("warning: #{note}") }
        @failures = Failures.new
        @journal = Journal.new(@chosen[:state] || File.join(directory, JOURNAL_NAME))
        until_told_to_stop { follow(directory) }
        @is_incomplete ? FAILURE : 0
      ensure
        @journal&.close
      end

      private

      def define_flags(parser)
        { server: ["--server URL", "Pyroscope's address (or PYROSCOPE_SERVER_ADDRESS)"],
          service: ["--service NAME", "The service's name there (or PYROSCOPE_APPLICATION_NAME)"],
          tenant: ["--tenant ID", "The tenant, if it has several (or PYROSCOPE_TENANT_ID)"],
          ca_file: ["--ca-file FILE", "Trust these certificates in place of the system's"],
          state: ["--state FILE", "Where to note what was sent (default: DIRECTORY/#{JOURNAL_NAME})"],
          once: ["--once", "Send what there is, and exit"],
          skip_rejected: ["--skip-rejected", "Skip a profile that the server fails to store, without retrying"],
          quiet: ["-q", "--quiet", "Print only warnings and errors"] }
          .each { |name, switch| parser.on(*switch) { |value| @chosen[name] = value } }
        parser.on("--label KEY=VALUE", "A label for everything; may be repeated") { |pair| add_label(pair) }
        number_flag(parser, :timeout, 0.001, "--timeout SECONDS", "For each request (default: 30)")
        number_flag(parser, :retries, 0, "--retries COUNT",
                    "Give up after this many (default: never; #{RETRIES_OF_ONE_RUN} with --once)")
      end

      def add_label(pair)
        key, value = pair.split("=", 2)
        raise UsageError, "--label takes KEY=VALUE, not \"#{pair}\"" unless value

        @chosen[:labels][key] = value
      end

      def number_flag(parser, name, least, *switch)
        parser.on(*switch) do |text|
          number = @chosen[name] = Float(text, exception: false)
          next if number&.between?(least, MOST_SECONDS)

          raise UsageError, "--#{name} takes a number from #{least} to #{MOST_SECONDS}, not \"#{text}\""
        end
      end

      def one_directory(paths)
        raise UsageError, "name one directory, the out of a recording with rotate_s" unless paths.size == 1

        path = paths.fetch(0)
        raise UsageError, "a URL goes after --server; the last argument is a directory" if path.match?(%r{\Ahttps?://})
        return path if File.directory?(path) || !(@chosen[:once] || File.exist?(path))

        raise Error, "#{path} is not a directory"
      end

      def say_if_empty(directory, follower)
        return if @chosen[:quiet] || follower.files.any?

        say("#{@chosen[:once] ? "nothing to send: there are no" : "waiting for"} files of rotate_s in #{directory}")
      end

      # A request that is under way is finished and noted first, or the next run would send it again.
      def until_told_to_stop(&work)
        SignalQueue.trapping(%w[INT TERM]) do |stops|
          @stops = stops
          catch(:stop, &work)
        end
      end

      def pause(seconds)
        return unless @stops.any_within?(seconds)

        @chosen[:once] ? raise(Interrupt) : throw(:stop)
      end

      def follow(directory)
        follower = Follower.new(directory, @journal, @fitter)
        say_if_empty(directory, follower)
        loop do
          patiently { @journal.hold } if File.directory?(directory)
          follower.due(all: @chosen[:once]).each { |name| push(follower, name) }
          break if @chosen[:once]

          pause(POLL_S)
        end
      end

      def push(follower, name)
        sent = 0
        follower.each_upload(name, on_unreadable: method(:skip), on_progress: method(:save)) do |upload, place|
          outcome = deliver(upload, name, place)
          sent += 1 if outcome == :sent
          outcome != :put_off
        end
        say("sent #{name} in #{sent} upload#{"s" unless sent == 1}") if sent.positive? && !@chosen[:quiet]
      end

      def save
        patiently { @journal.save }
        pause(0)
      end

      def deliver(upload, name, place)
        patiently { @server.ingest(upload) }
        @failures.note_success
        :sent
      rescue Pyroscope::Rejected => e
        skip("#{name}: #{e.message}")
        @fitter.series_ran_out(upload) if e.is_a?(Pyroscope::OutOfSeries)
        :skipped
      rescue Pyroscope::Failed => e
        put_off(name, place, e.message)
      end

      def put_off(name, place, cause)
        verdict = @failures.judge([name, *place])
        give_up(cause) if verdict == :server && retry_limit
        return :skipped.tap { skip("#{name}: #{cause}, though it takes other uploads") } if verdict == :upload

        say("warning: put off #{name} until #{@chosen[:once] ? "the next run" : "others are sent"}: #{cause}")
        @is_incomplete = @chosen[:once]
        :put_off
      end

      def skip(cause)
        say("warning: skipped #{cause}")
        @is_incomplete = @chosen[:once]
      end

      def give_up(cause) = raise(Error, "#{cause}; giving up, and the next run will go on from here")

      def retry_limit = @chosen[:retries] || (RETRIES_OF_ONE_RUN if @chosen[:once])

      # Raises Pyroscope::Failed if the server keeps answering with a failure.
      def patiently
        retries = 0
        begin
          yield
        rescue RetryableError => e
          raise if e.is_a?(Pyroscope::Failed) && retries >= (retry_limit || RETRIES_BEFORE_PUTTING_OFF)

          give_up(e.message) if retries >= (retry_limit || Float::INFINITY)
          seconds = e.retry_after || backoff(retries)
          say("warning: #{e.message}; trying again in #{seconds.round(1)} s")
          pause(seconds)
          retries += 1
          retry
        end
      end

      # Partly random, so that a fleet does not come back all at once.
      def backoff(retries) = [2.0**retries.clamp(0, 16), LONGEST_BACKOFF_S].min.to_f * (1 + rand) / 2

      def say(message)
        err.puts "pf2c: #{Output.printable(message)}"
      rescue SystemCallError, IOError
        nil # a log that has gone must not stop the sending
      end
    end
  end
end
