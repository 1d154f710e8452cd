# frozen_string_literal: true

require "net/http"
require "openssl"
require "time"
require "timeout"

require_relative "retryable_error"

module Pf2c
  module CLI
    class Push < Command
      # One request to Pyroscope's ingest API, and what its answer means.
      class Pyroscope
        # The server will not take this profile, though it may take others.
        class Rejected < Error; end
        # The tenant has all the series that it may. Waiting frees none while they are in use.
        class OutOfSeries < Rejected; end
        # The server answered with a failure that may pass. The cause may be the server, or this one upload.
        class Failed < RetryableError; end

        BREAKDOWNS = [SystemCallError, IOError, SocketError, Timeout::Error, OpenSSL::SSL::SSLError, Net::ProtocolError,
                      Net::HTTPBadResponse, Net::HTTPHeaderSyntaxError].freeze
        CHECK_CREDENTIALS = "check the credentials and the tenant"
        CHECK_ADDRESS = "check the server's URL"
        ADVICE = { 401 => CHECK_CREDENTIALS, 403 => CHECK_CREDENTIALS,
                   404 => CHECK_ADDRESS, 405 => CHECK_ADDRESS }.freeze
        OUT_OF_SERIES = /series limit/i
        # Pyroscope answers 422 to an invalid profile, but also when it cannot store a valid one.
        NOT_STORED = /pushing IngestInput-pprof failed(?!.*invalid_argument)/m
        READ_BYTES = 16_384
        SHOWN_BYTES = 500
        LONGEST_WAIT_S = 3600

        def initialize(target, retries_unstored:)
          @target = target
          @retries_unstored = retries_unstored
          @address = "#{target.uri.host}:#{target.uri.port}"
          @certificates = target.ca_file&.then { |path| certificates_in(path) }
        end

        # Raises RetryableError, Rejected or Error unless the server has taken the upload.
        def ingest(upload)
          response, text = Timeout.timeout(@target.timeout) { exchange(request_for(upload)) }
          judge(response, text)
        rescue *BREAKDOWNS => e
          raise Error, "#{@address} is not trusted: #{certificate_problem(e)}; see --ca-file" if certificate_problem(e)

          raise RetryableError, "#{@address}: #{reason(e)}"
        end

        private

        def certificates_in(path)
          certificates = OpenSSL::X509::Certificate.load(File.binread(path))
          certificates.each_with_object(OpenSSL::X509::Store.new) { |certificate, store| store.add_cert(certificate) }
        rescue SystemCallError, OpenSSL::OpenSSLError => e
          raise UsageError, "cannot read certificates from #{path}: #{Output.reason(e)}"
        end

        def request_for(upload)
          query = URI.encode_www_form(name: @target.name(with_host: !upload.has_host), from: upload.from / 1_000_000,
                                      until: upload.to.ceildiv(1_000_000), format: "pprof", spyName: "pf2c")
          headers = { "Content-Type" => "application/octet-stream", "User-Agent" => "pf2c/#{VERSION}",
                      "Accept-Encoding" => "identity", **@target.headers }
          Net::HTTP::Post.new("#{@target.uri.path}?#{query}", headers).tap { |request| request.body = upload.body }
        end

        def exchange(request)
          connection.start { |http| http.request(request) { |response| return [response, start_of_body(response)] } }
        end

        def connection
          uri = @target.uri
          host, port, user, password = @target.proxy
          http = Net::HTTP.new(uri.hostname.to_s, uri.port, host, port, user, password)
          http.use_ssl = @target.tls?
          http.cert_store = @certificates
          http.open_timeout = http.read_timeout = http.write_timeout = @target.timeout
          http
        end

        # A success counts even if the rest of the answer never comes.
        def start_of_body(response)
          text = "".b
          response.read_body { |piece| break if (text << piece).bytesize > READ_BYTES } unless response.code[0] == "2"
          text
        end

        def judge(response, text)
          status = response.code.to_i
          answer = "#{@address} answered #{status}#{detail(text)}"
          raise OutOfSeries, answer if status == 429 && OUT_OF_SERIES.match?(text)
          raise Failed.new(answer, retry_after: retry_after(response["Retry-After"])) if may_pass?(status, text)

          case status
          when 200..299 then nil
          when 400, 413, 422 then raise Rejected, answer
          when 300..399 then raise Error, "#{answer}; redirects are not followed, so #{CHECK_ADDRESS}"
          else raise Error, [answer, ADVICE[status]].compact.join("; ")
          end
        end

        def may_pass?(status, text)
          status == 422 ? @retries_unstored && NOT_STORED.match?(text) : [408, 429].include?(status) || status >= 500
        end

        # Pyroscope's reason is at the end of a long chain of causes.
        def detail(text)
          line = @target.without_secrets(text).gsub(/\s+/, " ").strip
          line = "#{line[0, SHOWN_BYTES / 2]} ... #{line[(-SHOWN_BYTES / 2)..]}" if line.size > SHOWN_BYTES
          line.empty? ? "" : " (#{Output.printable(line)})"
        end

        # Never 0, which would have a busy server asked without a pause.
        def retry_after(header)
          return unless header

          (Integer(header, 10, exception: false) || (Time.httpdate(header) - Time.now)).to_f.clamp(0.1, LONGEST_WAIT_S)
        rescue ArgumentError
          nil
        end

        def certificate_problem(error)
          error.message[/certificate verify failed.*|hostname.*does not match.*/] if error.is_a?(OpenSSL::SSL::SSLError)
        end

        def reason(error)
          return "no answer in #{@target.timeout} s" if error.is_a?(Timeout::Error)

          cause = error.is_a?(SystemCallError) ? Output.reason(error) : error.message
          Output.printable(@target.without_secrets(cause))
        end
      end
    end
  end
end
