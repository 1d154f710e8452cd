# frozen_string_literal: true

require_relative "command"

module Pf2c
  module CLI
    class Annotate < Command
      BANNER = <<~TEXT
        Usage: pf2c annotate [options] FILE...

        Shows the hot parts of the source, with the cost of each line.
      TEXT

      def run(argv)
        options = text_options(nil)
        paths = parse(argv, BANNER) { |parser| add_flags(parser, options) }
        selection = select_from(load_model(paths))
        warn_if_nothing_matches(selection)
        write_output(nil) { |io| selection.export("annotate", io, options) }
        0
      end

      private

      def add_flags(parser, options)
        parser.on("-d", "--source-directory DIR", "Look here too for source files") do |directory|
          raise Error, "#{directory} is not a directory" unless File.directory?(directory)

          options[:source_directory] = directory
        end
        limit_flag(parser, options, "How many hot lines to show, or all")
        sort_flag(parser, options)
        json_flag(parser, options)
        parser.on("--no-source", "Give line numbers without their text") { options[:source] = false }
        parser.separator "\nFilters:"
        filter_flags(parser)
      end
    end
  end
end
