# frozen_string_literal: true

require_relative "command"
require_relative "duration"
require_relative "option_flags"
require_relative "top/console"
require_relative "top/file_source"
require_relative "top/process_source"
require_relative "top/screen"
require_relative "top/snapshots"
require_relative "top/view"

module Pf2c
  module CLI
    class Top < Command
      BANNER = <<~TEXT
        Usage: pf2c top [options] PID | FILE | DIRECTORY

        Shows the hottest code, the routes, the GVL, GC and memory, as they change.
        A process must have run: require "pf2c/listen". A pipe gets plain snapshots.
      TEXT
      # The other options are about files, or can be had only as a process starts.
      RECORDING = %i[time_mode interval_ms engine native children allocations allocation_interval retained malloc
                     malloc_interval io exceptions command_line].freeze
      PID = /\A\d+\z/
      # In microseconds.
      WINDOW = 10_000_000
      PERIOD = 1_000_000
      SHORTEST_PERIOD = 50_000
      # A process drops a client that has been silent for 30 s.
      LONGEST_PERIOD = 20_000_000

      def run(argv)
        options = {} #: Hash[Symbol, untyped]
        recording = {} #: Hash[Symbol, untyped]
        target, *rest = parse_with_pid(argv, BANNER) { |parser| add_flags(parser, options, recording) }
        raise UsageError, "name one pid, profile or directory to follow" if target.nil? || rest.any?

        period = options.fetch(:period, PERIOD)
        source = source_for(target, options.fetch(:window, [WINDOW, period].max), recording)
        progress.during("Reading") { source.open { |share| progress.show(share) } }
        show(source, period / 1e6, options)
        0
      ensure
        source&.close
      end

      private

      def add_flags(parser, options, recording)
        add_time_flags(parser, options)
        parser.on("--table NAME", View::TABLES.join(", ")) { options[:table] = one_of(View::TABLES, _1, "table") }
        parser.on("--sort ORDER", "self or total; for routes time, rate or p99") do |order|
          options[:sort] = one_of(View::ORDERS + View::ROUTE_ORDERS, order, "order")
        end
        parser.on("--metric NAME", "As in pf2c report (default: the time mode)") do |name|
          options[:metric] = one_of(Native.metric_names, name.tr("_", "-"), "metric")
        end
        parser.on("--filter TEXT", "Only the rows that hold this text") { options[:filter] = Output.printable(_1) }
        limit_flag(parser, options, "The rows of each table in a snapshot, or all")
        parser.separator "\nFor a pid, which is recorded in wall mode unless it is recording already:"
        OptionFlags.define(parser, recording, only: RECORDING, defaults: { time_mode: :wall })
      end

      def add_time_flags(parser, options)
        parser.on("--window TIME", "How far back the figures go (default: 10s)") do |value|
          options[:window] = Duration.positive_microseconds(value, "--window")
        end
        parser.on("--every TIME", "Between two screens (default: 1s)") do |value|
          options[:period] = Duration.microseconds(value, "--every")
          next if options[:period].between?(SHORTEST_PERIOD, LONGEST_PERIOD)

          raise UsageError, "--every takes a time from 50ms to 20s, not \"#{value}\""
        end
        parser.on("--count N", "Print this many plain snapshots, and end") do |value|
          options[:count] = Integer(value, 10, exception: false)
          raise UsageError, "--count takes a number from 1 up, not \"#{value}\"" unless options[:count]&.positive?
        end
      end

      def source_for(target, window, recording)
        return ProcessSource.new(target.to_i, resolve(recording), window) if PID.match?(target)
        raise UsageError, "the options of a recording are for a pid; a file has been recorded already" if recording.any?

        FileSource.new(target == "-" ? "/dev/stdin" : target, window)
      end

      def resolve(recording)
        Options.resolve({ time_mode: :wall }.merge(recording), env: ENV.slice(*variables))
      rescue ArgumentError => e
        raise UsageError, e.message
      end

      def variables = RECORDING.map { Options::TABLE.fetch(_1).variable }

      def show(source, period_s, options)
        screen = Screen.new(View.new(**options.slice(:table, :sort, :metric, :filter)),
                            text_options(nil).merge(options.slice(:limit)))
        return Snapshots.new(source, screen, out).run(period_s, options[:count]) if options[:count] || !interactive?

        Console.new(source, screen, Display.new($stdin, out)).run(period_s)
      end

      def interactive? = out.tty? && $stdin.tty? && ENV["TERM"] != "dumb"
    end
  end
end
