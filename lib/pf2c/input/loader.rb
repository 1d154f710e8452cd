# frozen_string_literal: true

require_relative "../boot/engine"
require_relative "../boot/late"
require_relative "../errors"
require_relative "../output/output"

module Pf2c
  # Reads profiles into a model, in pieces, so that interrupts get through and a file is never in memory whole.
  module Loader
    GZIP_MAGIC = "\x1f\x8b".b.freeze
    PF2PROF_MAGIC = "\x04\x08{".b.freeze
    PIECE_BYTES = 1 << 18
    PROFILE_NAME = /\A[^.].*\.msgpack(?:\.gz)?\z/m

    class << self
      # Leaves out what `filter` would, as far as that shows while reading. Yields the share that is done, now and then.
      def load(paths, filter = nil, &on_progress)
        named = paths.map { |path| checked(path) }
        files = named.flat_map { |path| files_of(path) }
        model = Native::Model.new
        return read_files(model, files, named, on_progress) unless filter

        rereadable = files.all? { |file| File.file?(file) }
        span = read_files(model.skim, files, named, on_progress).span if rereadable && filter.needs_span?
        filter.narrow(model.clear, rereadable:, span:)
        span = read_files(model, files, named, on_progress).span
        return model unless model.assumed_start > span[0]

        # A later chunk moved the start, from which --from counts.
        filter.narrow(model.clear, rereadable:, span:)
        read_files(model, files, named, on_progress)
      end

      # A directory stands for the profiles in it. An empty file is skipped, as its recording has just begun.
      def files_of(path)
        path = checked(path)
        return [path] unless File.directory?(path)

        names = Dir.children(path, encoding: path.encoding).select { |name| PROFILE_NAME.match?(name.b) }
        files = names.sort.map { |name| File.join(path, name) }.select { |file| File.file?(file) && File.size?(file) }
        files.empty? ? raise(Error, "#{Output.printable(path)} holds no .msgpack profiles") : files
      rescue SystemCallError => e
        raise unreadable(path, e)
      end

      def decode(bytes, name)
        model = Native::Model.new
        feed_all(model, bytes, name)
        model
      end

      # `bytes` is a String or Native::Bytes.
      def each_piece(bytes)
        (0...bytes.bytesize).step(PIECE_BYTES) { |at| yield bytes.byteslice(at, PIECE_BYTES) || "" }
      end

      private

      def read_files(model, files, named, on_progress)
        given = named.to_h { |path| [path, true] }
        files.each_with_index do |file, position|
          read_file(model, file, !given[file]) { |share| on_progress&.call((position + share) / files.size) }
        end
        model
      end

      def checked(path)
        File.path(path)
      rescue TypeError, ArgumentError, EncodingError
        raise Error, "#{path.inspect} is not the path of a profile"
      end

      # A continuous recording may have removed a file since its directory was listed.
      def read_file(model, path, listed, &block)
        File.open(path, "rb") { |file| feed_file(model, file, path, &block) }
      rescue SystemCallError => e
        raise unreadable(path, e) unless listed && e.is_a?(Errno::ENOENT)
      end

      def unreadable(path, error) = Error.new("cannot read #{Output.printable(path)}: #{Output.reason(error)}")

      def feed_file(model, file, path)
        piece = file.read(PIECE_BYTES) || "".b
        return feed_marshal(model, file, piece, path) if piece.start_with?(PF2PROF_MAGIC)

        input = model.open(path)
        size = file.size
        until piece.empty?
          model.feed(input, piece)
          yield size.positive? ? file.pos.fdiv(size) : 0.0
          file.read(PIECE_BYTES, piece)
        end
        model.finish(input)
      end

      def feed_marshal(model, file, start, path)
        Late.require("input/pf2prof")
        bytes = start.dup
        bytes << file.readpartial(PIECE_BYTES) until file.eof? || bytes.bytesize > Pf2prof::MAX_BYTES
        feed_all(model, Pf2prof.match?(bytes) ? Pf2prof.to_chunks(bytes, path) : bytes, path)
      end

      def feed_all(model, bytes, name)
        input = model.open(name)
        each_piece(bytes) do |piece|
          model.feed(input, piece)
          piece.clear # now, and not at the program's next collection
        end
        model.finish(input)
      end
    end
  end
  private_constant :Loader
end
