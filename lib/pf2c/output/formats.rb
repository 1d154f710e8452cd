# frozen_string_literal: true

require_relative "../errors"
require_relative "../boot/late"

module Pf2c
  # The formats that a profile can be written in, and the file names that stand for them.
  module Formats
    # The first match counts. A final ".gz" has been taken off.
    FILE_NAMES = {
      text: /\.txt\z/,
      speedscope: /\.speedscope\.json\z/,
      firefox: /\.json\z/,
      collapsed: /\.(?:collapsed|folded)\z/,
      pprof: /\.(?:pb|pprof)\z/,
      html: /\.html?\z/,
      msgpack: /\.msgpack\z/,
      pf2prof: /\.pf2prof\z/,
      callgrind: /\Acallgrind\.|\.callgrind\z/
    }.freeze
    NAMES = FILE_NAMES.keys.sort.freeze

    # The formats that are put together in Ruby. The others are exporters in C.
    RUBY_WRITERS = {
      html: lambda do |selection, io, options|
        Late.require("viewer/viewer")
        Viewer.write(selection, io, options)
      end,
      pf2prof: lambda do |selection, io, _options|
        Late.require("input/pf2prof")
        Pf2prof.write(selection, io)
      end
    }.freeze

    # Gathers what a Ruby writer gives, to be compressed.
    class Buffer
      attr_reader :bytes

      def initialize
        @bytes = "".b
      end

      def write(piece) = @bytes << piece.b
    end

    class << self
      def for_name(path)
        return unless path

        name = File.basename(File.path(path).b).downcase.delete_suffix(".gz")
        FILE_NAMES.find { |_format, pattern| pattern.match?(name) }&.first
      rescue ArgumentError
        nil
      end

      def check(format)
        NAMES.find { |name| name.to_s == format.to_s } or
          raise Error, "unknown format #{format.to_s.inspect}; the formats are #{NAMES.join(", ")}"
      end

      def write(format, selection, io, options)
        writer = RUBY_WRITERS[format]
        return selection.export(format.to_s, io, options) unless writer
        return writer.call(selection, io, options) unless options[:gzip]

        buffer = Buffer.new
        writer.call(selection, buffer, options.merge(gzip: false))
        selection.compress(buffer.bytes, io)
      end
    end
  end
  private_constant :Formats
end
