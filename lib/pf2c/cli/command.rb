# frozen_string_literal: true

require_relative "cli"
require_relative "../input/filter"
require_relative "../output/formats"
require_relative "../input/loader"
require_relative "filter_flags"
require_relative "progress"
require_relative "terminal"

module Pf2c
  module CLI
    # What the commands that read profiles share.
    class Command
      MAX_LIMIT = 1_000_000

      def initialize(out:, err:)
        @out = out
        @err = err
        @filter_flags = FilterFlags.new
        @progress = Progress.new(err)
      end

      private

      attr_reader :out, :err, :progress

      # Gives the arguments that are not flags.
      def parse(argv, banner)
        parser = OptionParser.new(banner, 26, "  ")
        parser.base.long.clear
        parser.separator ""
        yield parser
        parser.on_tail("-h", "--help", "Show this help") do
          out.puts parser.help
          throw :help, 0
        end
        parser.permute(argv)
      end

      # A pid may also be given as pf2c record takes it.
      def parse_with_pid(argv, banner)
        pids = [] #: Array[String]
        parse(argv, banner) do |parser|
          parser.on("-p", "--pid PID", "The same as PID alone") { pids << _1 }
          yield parser
        end + pids
      end

      def filter_flags(parser) = @filter_flags.add_to(parser)

      def filter = @filter_flags.filter

      def limit_flag(parser, options, text)
        parser.on("-n", "--limit ROWS", text) do |value|
          rows = value == "all" ? MAX_LIMIT : Integer(value, 10, exception: false)
          raise UsageError, "--limit takes a number from 1 up, or all; not \"#{value}\"" unless rows&.positive?

          options[:limit] = [rows, MAX_LIMIT].min
        end
      end

      def sort_flag(parser, options)
        parser.on("--sort self|total", "Rank rows by their own cost, or with all that they call") do |order|
          options[:sort] = one_of(%w[self total], order, "order").to_sym
        end
      end

      # JSON is never cut to a terminal.
      def json_flag(parser, options)
        parser.on("--json", "The same tables as JSON, for programs") { options.update(json: true, width: 0) }
      end

      def one_of(names, value, what)
        return value if names.include?(value)

        hint = Spelling.hint(value, names)
        raise UsageError, "unknown #{what} \"#{value}\"#{hint.empty? ? "; choose from #{names.join(", ")}" : hint}"
      end

      def load_model(paths)
        raise UsageError, "name a profile to read, such as profile.msgpack" if paths.empty?

        files = paths.map { |path| path == "-" ? "/dev/stdin" : path }
        model = progress.during("Reading") { Loader.load(files, filter) { |share| progress.show(share) } }
        model.warnings.each { |warning| err.puts "pf2c: warning: #{Output.printable(warning)}" }
        model
      end

      def filtered(model)
        filter.select(model) do |reason|
          err.puts "pf2c: warning: #{reason}"
          @lacks_units = true
        end
      end

      def select_from(model) = with_progress(filtered(model))

      def selection_of(path) = with_progress(filtered_file(path))

      def with_progress(selection) = selection.on_progress { |share| progress.show(share) }

      # For one of two profiles, so an error names its file.
      def filtered_file(path)
        model = load_model([path])
        begin
          filtered(model)
        rescue Error => e
          raise e.class, "#{Output.printable(path)}: #{e.message}"
        end
      end

      # `said` is for the text report, which says itself that nothing matches, but not that a label is missing.
      def warn_if_nothing_matches(selection, said: false)
        return if @lacks_units || !selection.filtered_out?

        reason = filter.missing_label(selection.model) || ("no samples match the filters" unless said)
        err.puts "pf2c: warning: #{Output.printable(reason)}" if reason
      end

      # Yields something to write to: the file at `path`, else standard output.
      def write_output(path)
        output = Output.new(path || out)
        progress.during("Writing") do
          output.open { |io| yield path || !out.tty? ? io : progress.before(io) }
        end
      rescue Errno::EPIPE
        raise
      rescue SystemCallError, IOError => e
        raise Error, Output.new(path || "the output").failure(e)
      end

      def text_options(path)
        terminal = Terminal.new(path ? nil : out)
        { width: terminal.width, colour: terminal.colour?, working_directory: }
      end

      def working_directory
        Dir.pwd
      rescue SystemCallError
        nil
      end
    end
  end
end
