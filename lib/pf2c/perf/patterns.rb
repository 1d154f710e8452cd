# frozen_string_literal: true

module Pf2c
  module Perf
    # Which methods to wrap. A pattern is a Regexp or a glob, and is tried on a file's path and on a method's name.
    class Patterns
      GLOB_FLAGS = File::FNM_DOTMATCH | File::FNM_EXTGLOB

      # A comma parts two globs, except between braces.
      def self.from_environment
        globs = %w[INCLUDE EXCLUDE].map { |name| ENV.fetch("PF2C_PERF_#{name}", "").b.scan(/(?:\{[^}]*\}|[^,])+/) }
        new(globs.fetch(0), globs.fetch(1))
      end

      def initialize(included, excluded)
        @included = checked(included)
        @excluded = checked(excluded)
      end

      def with(include:, exclude:) = Patterns.new(include || @included, exclude || @excluded)

      # False if the file need not even be parsed.
      def file?(path)
        return false if path_in?(@excluded, path)

        included_path?(path) || @included.any? { |pattern| pattern.is_a?(Regexp) || !pattern.include?("/") }
      end

      def method?(path, name) = !in?(@excluded, name) && (included_path?(path) || in?(@included, name))

      private

      def checked(patterns)
        [patterns].flatten.map do |pattern|
          next pattern if pattern.is_a?(Regexp)
          raise ArgumentError, "a pattern is a String or a Regexp, not #{pattern.inspect}" unless pattern.is_a?(String)

          text(pattern)
        end
      end

      def included_path?(path) = @included.empty? || path_in?(@included, path)

      # A glob may leave out the leading directories.
      def path_in?(patterns, path)
        in?(patterns.flat_map { |pattern| pattern.is_a?(String) ? [pattern, "*/#{pattern}"] : [pattern] }, path)
      end

      def in?(patterns, subject)
        subject = text(subject)
        patterns.any? { |one| one.is_a?(Regexp) ? one.match?(subject) : File.fnmatch?(one, subject, GLOB_FLAGS) }
      end

      def text(bytes) = bytes.dup.force_encoding(Encoding::UTF_8).scrub
    end
    private_constant :Patterns
  end
end
