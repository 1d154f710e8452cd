# frozen_string_literal: true

require_relative "../input/filter"
require_relative "duration"

module Pf2c
  module CLI
    # The flags that make up a Filter.
    class FilterFlags
      PERCENT = /\A(\d{1,9}(?:\.\d+)?|\.\d+)%?\z/
      METRICS_HELP = [*Native.metric_names.join(", ").scan(/\S.{,48}(?= |\z)/), "(default: the time mode)"].freeze

      attr_reader :metric
      attr_writer :format

      def initialize
        @threads = []
        @pids = []
        @labels = []
        @focus = []
        @ignore = []
        @native = true
        @mine = false
      end

      # `views` are the flags that drop no samples, but choose what is shown of them.
      def add_to(parser, views: true)
        parser.on("-m", "--metric METRIC", *METRICS_HELP) { @metric = text(_1, "--metric") } if views
        add_origins(parser)
        parser.on("--from TIME", "Only from this long after the start: 1.5s, 200ms, 2m") { @from = time(_1, "--from") }
        parser.on("--to TIME", "Only up to this long after the start") { @to = time(_1, "--to") }
        add_tail(parser)
        add_stacks(parser)
        add_frames(parser) if views
      end

      def filter
        from = @from
        to = @to
        raise UsageError, "--to must be later than #{from ? "--from" : "the start"}" if to && to <= (from || 0)

        units = UnitFilter.new(slowest: @slowest, slower_than: @slower_than) if @slowest || @slower_than
        Filter.new(metric: @metric, threads: @threads, pids: @pids, labels: @labels, from:, to:, last: @last, units:,
                   focus: @focus, ignore: @ignore, native: @native, mine: @mine, format: @format)
      end

      private

      def add_origins(parser)
        parser.on("--thread NAME", "Only this thread: a name, an id, or a pattern with *") do |name|
          @threads << text(name, "--thread")
        end
        parser.on("--pid PID", "Only this process") { @pids << pid(_1) }
        parser.on("--label KEY=VALUE", "Only samples with this label") { @labels << label(text(_1, "--label")) }
      end

      def add_tail(parser)
        parser.on("--last TIME", "Only this much of the end") do |value|
          @last = Duration.positive_microseconds(text(value, "--last"), "--last")
        end
        parser.on("--slowest PERCENT", "Only the slowest requests, jobs, tests or marks", "of each name: 1%") do |value|
          @slowest = percent(value)
        end
        parser.on("--slower-than TIME", "Only those that took longer than this") do |value|
          @slower_than = [time(value, "--slower-than"), Filter::LATEST_TIME].min
        end
      end

      def add_stacks(parser)
        parser.on("--focus REGEXP", "Only stacks with a matching method or file") { @focus << regexp(_1, "--focus") }
        parser.on("--ignore REGEXP", "No stacks with a matching method or file") { @ignore << regexp(_1, "--ignore") }
      end

      def add_frames(parser)
        parser.on("--no-native", "Leave out C and JIT frames") { @native = false }
        parser.on("--mine", "Only the application's frames, with the cost of", "all that they call") { @mine = true }
      end

      def text(value, flag)
        return value if value.dup.force_encoding(Encoding::UTF_8).valid_encoding?

        raise UsageError, "#{flag} takes UTF-8 text, not \"#{Output.printable(value)}\""
      end

      def pid(value)
        Integer(value, 10, exception: false) or raise UsageError, "--pid takes a number, not \"#{value}\""
      end

      def label(pair)
        key, equals, value = pair.partition("=")
        raise UsageError, "--label takes KEY=VALUE, not \"#{pair}\"" if key.empty? || equals.empty?

        [key, value]
      end

      def time(value, flag) = Duration.microseconds(text(value, flag), flag)

      def percent(value)
        number = "0#{text(value, "--slowest")[PERCENT, 1]}".to_f
        return number if number.positive? && number <= 100

        raise UsageError, "--slowest takes a percentage above 0 and up to 100, such as 1%, not \"#{value}\""
      end

      def regexp(source, flag)
        Regexp.new(text(source, flag), Regexp::FIXEDENCODING)
      rescue RegexpError => e
        raise UsageError, "#{flag} takes a regular expression: #{e.message}"
      end
    end
  end
end
