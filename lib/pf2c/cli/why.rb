# frozen_string_literal: true

require_relative "command"

module Pf2c
  module CLI
    class Why < Command
      BANNER = <<~TEXT
        Usage: pf2c why [options] FILE...

        Explains why requests, jobs and tests are slow, and says what to do.
        It tells most about a recording made with --time-mode wall.
      TEXT

      def run(argv)
        options = text_options(nil)
        paths = parse(argv, BANNER) { |parser| add_flags(parser, options) }
        @filter_flags.format = :why
        selection = select_from(load_model(paths))
        warn_if_nothing_matches(selection, said: true)
        write_output(nil) { |io| selection.export(options[:json] ? "why-json" : "why", io, options) }
        0
      end

      private

      def add_flags(parser, options)
        parser.on("--json", "The same answer as JSON, for programs") { options[:json] = true }
        limit_flag(parser, options, "How many units, causes and findings to show, or all")
        parser.separator "\nFilters:"
        @filter_flags.add_to(parser, views: false)
      end
    end
  end
end
