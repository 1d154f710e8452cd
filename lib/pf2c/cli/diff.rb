# frozen_string_literal: true

require_relative "command"

module Pf2c
  module CLI
    class Diff < Command
      BANNER = <<~TEXT
        Usage: pf2c diff [options] BEFORE AFTER

        Lists the methods that grew, shrank, appeared and vanished by more than noise.
        In a live metric it lists lines; that is the default for two snapshots of one recording.
      TEXT
      LIVE_METRIC = "live-bytes"

      def run(argv)
        options = text_options(nil)
        paths = parse(argv, BANNER) { |parser| add_flags(parser, options) }
        raise UsageError, "name two profiles: pf2c diff BEFORE AFTER" unless paths.size == 2
        raise UsageError, "give --absolute or --relative, not both" if options[:absolute] && options[:relative]

        before, after = selections(paths)
        report = Formats::Buffer.new
        failure = progress.during("Comparing") { after.compare(before, report, options) }
        show(report.bytes)
        raise Error, "#{failure}, which is over the limit of #{format("%g", options[:fail_over])}%" if failure

        0
      end

      private

      def add_flags(parser, options)
        parser.on("--fail-over PERCENT", "Exit with 1 if a method or line adds more than this to the total") do |value|
          number = value[FilterFlags::PERCENT, 1]
          raise UsageError, "--fail-over takes a percentage such as 5, not \"#{value}\"" unless number

          options[:fail_over] = "0#{number}".to_f
        end
        parser.on("--absolute", "Make no allowance for the machine's speed") { options[:absolute] = true }
        parser.on("--relative", "Compare shares, for recordings of different lengths") { options[:relative] = true }
        limit_flag(parser, options, "Rows in each table, or all")
        sort_flag(parser, options)
        json_flag(parser, options)
        parser.separator "\nFilters, for both profiles:"
        filter_flags(parser)
      end

      def selections(paths)
        before = selection_of(paths.fetch(0))
        after = selection_of(paths.fetch(1))
        metric = common_metric(before, after)
        [before, after].each { |selection| selection.use_metric(metric) unless selection.metric == metric }
        [before, after]
      end

      # Two snapshots of one recording overlap in time, so their live objects are compared. A wall recording has CPU
      # time too, so recordings in different time modes are compared by that.
      def common_metric(before, after)
        snapshots = before.model.origins.intersect?(after.model.origins) && before.model.span != after.model.span
        return LIVE_METRIC if snapshots && !@filter_flags.metric && before.model.metrics.assoc(LIVE_METRIC)

        before.metric == after.metric ? before.metric : "cpu"
      end

      # The verdict counts even if nobody reads the report to its end.
      def show(report)
        write_output(nil) { |io| io.write(report) }
      rescue Errno::EPIPE
        nil
      end
    end
  end
end
