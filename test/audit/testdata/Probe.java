import java.io.IOException;
import java.lang.reflect.Method;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.camel.*;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.processor.errorhandler.*;

/** Prints, for each set of routes, the most retries and the longest wait that Camel gives a failing message. */
public class Probe {
    static final int FOR_EVER = 50;
    static final AtomicInteger deliveries = new AtomicInteger();
    static final Processor fail = exchange -> {
        if (deliveries.incrementAndGet() <= FOR_EVER) {
            throw new IOException();
        }
    };

    public static void main(String[] arguments) throws Exception {
        // CASES
    }

    static void probe(RouteBuilder routes) throws Exception {
        try (CamelContext context = new DefaultCamelContext()) {
            context.addRoutes(routes);
            context.start();
            int most = 0;
            long longest = 0;
            for (Route route : context.getRoutes()) {
                deliveries.set(0);
                // This header replaces every wait, so the retries are counted as they happen and take no time.
                Exchange failed = context.createProducerTemplate().send(route.getEndpoint(),
                    exchange -> exchange.getIn().setHeader(Exchange.REDELIVERY_DELAY, 0L));
                int retries = deliveries.get() - 1;
                most = Math.max(most, retries);
                longest = Math.max(longest, longestWait(policyOf(route, failed), retries));
            }
            System.out.println("policy " + (most == FOR_EVER ? -1 : most) + " " + longest);
        }
    }

    /** Jitter is taken at its longest, which is exact for one retry. */
    static long longestWait(RedeliveryPolicy policy, int retries) {
        double spread = policy.isUseCollisionAvoidance() ? 1 + policy.getCollisionAvoidanceFactor() : 1;
        RedeliveryPolicy steady = policy.copy();
        steady.setUseCollisionAvoidance(false);
        long wait = 0;
        long longest = 0;
        for (int retry = 1; retry <= retries; retry++) {
            wait = steady.calculateRedeliveryDelay(wait, retry);
            longest = Math.max(longest, wait);
        }
        return Math.round(longest * spread);
    }

    static RedeliveryPolicy policyOf(Route route, Exchange failed) throws Exception {
        RedeliveryErrorHandler handler = (RedeliveryErrorHandler) firstChannel(route.navigate()).getErrorHandler();
        ExceptionPolicy clause = (ExceptionPolicy) clauseFinder(handler.getClass())
            .invoke(handler, failed, new IOException());
        RedeliveryPolicy policy = handler.getRedeliveryPolicy();
        return clause == null ? policy : clause.createRedeliveryPolicy(route.getCamelContext(), policy);
    }

    static Channel firstChannel(Navigate<?> step) {
        return step instanceof Channel ? (Channel) step : firstChannel((Navigate<?>) step.next().get(0));
    }

    static Method clauseFinder(Class<?> type) {
        try {
            Method method = type.getDeclaredMethod("getExceptionPolicy", Exchange.class, Throwable.class);
            method.setAccessible(true);
            return method;
        } catch (NoSuchMethodException inherited) {
            return clauseFinder(type.getSuperclass());
        }
    }
}
