# frozen_string_literal: true

require_relative "../boot/engine"
require_relative "../errors"
require_relative "../output/output"
require_relative "loader"

module Pf2c
  # Profiles in Ruby's Marshal format. pf2's are a Hash, which is converted without Marshal.load. Ours are chunks after
  # a short prefix, which the reader steps over.
  module Pf2prof
    MAX_BYTES = Native::MAX_PF2PROF_BYTES
    # Marshal writes a length as it does a small Integer.
    LONGEST_DUMP = (2**30) - 1
    HASH_PREFIX = "\x04\x08{".b.freeze
    INTEGER_PREFIX = "\x04\x08i".b.freeze
    PROFILE_PREFIX = "\x04\x08u:\x12Pf2c::Profile".b.freeze

    class << self
      def match?(first_bytes) = first_bytes.start_with?(HASH_PREFIX)

      def to_chunks(bytes, name)
        Native.convert_pf2prof(bytes)
      rescue Error => e
        raise Error, "#{Output.printable(name)}: #{e.message}"
      end

      # Writes what Marshal.dump gives for a Profile of the selection.
      def write(selection, io)
        chunks = Native::Bytes.new
        selection.export("msgpack", chunks, {})
        raise Error, "the profile is too large for pf2prof; write it as msgpack" if chunks.bytesize > LONGEST_DUMP

        io.write(PROFILE_PREFIX + Marshal.dump(chunks.bytesize).delete_prefix(INTEGER_PREFIX))
        Loader.each_piece(chunks) { |piece| io.write(piece) }
      end
    end
  end
  private_constant :Pf2prof
end
