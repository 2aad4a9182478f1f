package example;

import jakarta.jms.ConnectionFactory;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.camel.component.activemq.ActiveMQComponent;
import org.apache.camel.component.jms.JmsComponent;

/** Connection settings under which a failure leaves its consumer at once, and is never lost. */
public final class Connections {
    private Connections() {}

    public static ActiveMQConnectionFactory classic(String url, String user, String password) {
        var factory = new ActiveMQConnectionFactory(user, password, url);
        // The first rollback hands the message to the broker's dead-letter strategy.
        factory.getRedeliveryPolicy().setMaximumRedeliveries(0);
        // Otherwise a message that another consumer merely held counts as failed, unseen.
        factory.getRedeliveryPolicy().setPreDispatchCheck(false);
        return factory;
    }

    /** Artemis counts deliveries on the broker: see max-delivery-attempts in broker.xml. */
    public static org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory artemis(String url, String user, String password) {
        var factory = new org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory(url, user, password);
        // Otherwise a crash counts every buffered message as failed.
        factory.setConsumerWindowSize(0);
        return factory;
    }

    public static JmsComponent component(ConnectionFactory factory) {
        var jms = factory instanceof ActiveMQConnectionFactory ? new ActiveMQComponent() : new JmsComponent();
        jms.setConnectionFactory(factory);
        // Without a transaction the message is acknowledged before the route runs, and an exception loses it.
        jms.setTransacted(true);
        jms.setLazyCreateTransactionManager(false);
        jms.setCacheLevelName("CACHE_CONSUMER");
        return jms;
    }
}
