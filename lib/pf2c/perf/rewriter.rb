# frozen_string_literal: true

require_relative "returns"
require_relative "source"
require_relative "method_finder"

module Pf2c
  module Perf
    # Compiles a file with its methods wrapped, or declines and counts it.
    class Rewriter
      OWN_FILES = File.dirname(__dir__.to_s)

      attr_accessor :patterns

      def initialize(patterns, stats)
        @patterns = patterns
        @stats = stats
        @rewritten = {}
      end

      def rewritten?(path) = @rewritten.key?(path)

      def decline(path, reason)
        @stats.note_file(path, reason)
        nil
      end

      # Gives the code, or nil. With `warn`, it prints the warnings that loading the original would.
      def compile(path, warn: true)
        return if path.b.start_with?("#{OWN_FILES}/".b, "#{OWN_FILES}.rb".b) || !File.file?(path)
        return decline(path, :coverage) if coverage?
        return decline(path, :excluded) unless patterns.file?(File.expand_path(path))

        rewrite(path, Source.read(path), warn)
      rescue SyntaxError, SystemStackError, ArgumentError, EncodingError, IndexError, NoMethodError, SystemCallError
        decline(path, :not_rewritable) # if the fault is the file's, Ruby now says so itself
      end

      private

      def coverage?
        return false unless defined?(::Coverage.running?)

        ::Coverage.running? || !::Coverage.peek_result.nil?
      rescue RuntimeError
        false # it is neither running nor suspended
      end

      def rewrite(path, source, warn)
        definitions = MethodFinder.definitions(source, path)
        edits = definitions.flat_map { |definition| edits_for(definition, source, path) }
        code = build(source.edit(edits), definitions.count { |definition| !definition.reason }, path) if edits.any?
        check_original(source, path) if code && warn
        @rewritten[path] = true if code
        @stats.note_methods(definitions)
        code
      end

      def edits_for(definition, source, path)
        definition.reason = :excluded unless patterns.method?(File.expand_path(path), definition.name)
        return [] if definition.reason

        id = Native::Trampolines.add(definition.label)
        definition.reason = :no_trampoline unless id
        id ? definition.edits(source, id) : []
      end

      def build(wrapped, expected_count, path)
        returns = Returns.new(wrapped)
        raise SyntaxError, "a wrapper does not span its method" unless returns.wrapped_count == expected_count

        wrapped.edit(returns.edits).compile(path)
      end

      # Raises for code that is wrong in a method, such as `break`, which wrapping it in a block would make legal.
      def check_original(source, path) = RubyVM::InstructionSequence.compile(source.text, path, path)
    end
    private_constant :Rewriter
  end
end
