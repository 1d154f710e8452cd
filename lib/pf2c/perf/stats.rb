# frozen_string_literal: true

module Pf2c
  module Perf
    # Counts what became of each method and file. Given a directory, it also lists them there, for `pf2c perf` to sum
    # over all processes: one a line, as KIND, REASON and NAME with tabs between.
    class Stats
      LIST = "methods.tsv"

      def initialize(directory)
        @list = directory && File.join(directory, LIST)
        @wrapped = 0
        @methods = Hash.new(0)
        @files = Hash.new(0)
      end

      def to_h = { wrapped: @wrapped, methods_left_alone: @methods.dup, files_left_alone: @files.dup }

      def note_methods(definitions)
        rows = definitions.map do |definition|
          reason = definition.reason
          reason ? @methods[reason] += 1 : @wrapped += 1
          [reason ? :method : :wrapped, reason, definition.label]
        end
        list(rows)
      end

      def note_file(path, reason)
        @files[reason] += 1
        list([[:file, reason, path]])
      end

      def note_error(message) = list(message ? [[:error, nil, message]] : [])

      private

      def list(rows)
        path = @list
        return if !path || rows.empty?

        lines = rows.map { |kind, reason, name| "#{kind}\t#{reason}\t".b << name.b.tr("\0-\x1f", "?") << "\n" }.join
        return if File.size?(path).to_i + lines.bytesize > Process.getrlimit(:FSIZE).first

        File.open(path, File::WRONLY | File::APPEND | File::CREAT | File::NOFOLLOW) { _1.binmode.write(lines) }
        nil
      rescue SystemCallError
        nil # the program matters more than the list
      end
    end
    private_constant :Stats
  end
end
