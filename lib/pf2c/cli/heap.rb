# frozen_string_literal: true

require_relative "command"

module Pf2c
  module CLI
    class Heap < Command
      BANNER = <<~TEXT
        Usage: pf2c heap [options] DUMP [LATER_DUMP]

        Shows what holds the memory in a heap dump or, given two, what grew.
        A dump comes from Pf2c.dump_heap, pf2c record --heap-signal or ObjectSpace.dump_all, and may be gzipped.
      TEXT

      # A dump's bytes for the analysis, and the progress of both.
      class Source
        READING_SHARE = 0.7

        def initialize(file, progress)
          @file = file
          @size = file.size
          @progress = progress
          @piece = "".b
        end

        def read(size)
          @progress.show(@size.positive? ? READING_SHARE * [@file.pos.fdiv(@size), 1.0].min : 0.0)
          @file.read(size, @piece)
        end

        def analysed(share) = @progress.show(READING_SHARE + ((1 - READING_SHARE) * share))
      end

      def run(argv)
        options = text_options(nil)
        paths = parse(argv, BANNER) { |parser| add_flags(parser, options) }
        raise UsageError, "name a heap dump to read, or two to compare" unless paths.size.between?(1, 2)

        report = Native::HeapReport.new
        # A wrong second name should not wait for the first dump to be read.
        paths.each { |path| naming(path) { File.stat(file_of(path)) } }.each { |path| read(report, path) }
        text = report.text(options.fetch(:limit, 0), options[:width], options[:colour], options[:working_directory],
                           options[:json])
        write_output(nil) { |io| io.write(text) }
        0
      end

      private

      def add_flags(parser, options)
        limit_flag(parser, options, "How many rows a table has, or all")
        json_flag(parser, options)
      end

      def read(report, path)
        naming(path) do
          File.open(file_of(path), "rb") do |file|
            progress.during("Reading #{Output.printable(File.basename(path))}") do
              report.add(Source.new(file, progress))
            end
          end
        end
      end

      def file_of(path) = path == "-" ? "/dev/stdin" : path

      def naming(path)
        yield
      rescue SystemCallError => e
        raise Error, "cannot read #{Output.printable(path)}: #{Output.reason(e)}"
      rescue Error => e
        raise Error, "#{Output.printable(path)}: #{e.message}"
      end
    end
  end
end
